// Numbers as a scientist expects to read them.

const NONE = "–";
const known = (value) => Number.isFinite(value);
const minus = (text) => text.replace(/^-/, "−");
// A thin space, since a comma means a decimal point in much of the world.
const grouped = (digits) => digits.replace(/\B(?=(\d{3})+$)/g, "\u2009");

export function count(value) {
  if (!known(value)) return NONE;
  const digits = String(Math.round(value));
  return minus(Math.abs(value) < 10000 ? digits : grouped(digits));
}

export const fixed = (value, places) => (known(value) ? minus(value.toFixed(places)) : NONE);

export function number(value, digits = 3) {
  if (!known(value)) return NONE;
  const size = Math.abs(value);
  if (size >= 1e7 || (size && size < 1e-4)) return minus(value.toExponential(digits - 1));
  if (size === 0 || size >= 10 ** (digits - 1) - 0.5) return count(value);
  return minus(value.toPrecision(digits));
}

// For axis ticks, which are round already.
export function tick(value) {
  const size = Math.abs(value);
  if (size >= 1e7 || (size > 1e-30 && size < 1e-4)) return number(value, 2);
  return Number.isInteger(value) ? count(value) : minus(String(+value.toFixed(8)));
}

export const percent = (fraction) => (known(fraction) ? `${Math.round(100 * fraction)}%` : NONE);
// No model is certain.
export const confidence = (fraction) => (fraction >= 0.995 ? "> 99%" : percent(fraction));
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const range = (first, last) => `${count(first)}–${count(last)}`;
export const joined = (...parts) => parts.filter(Boolean).join("  ·  ");

// The next two return [figure, unit].
export function duration(seconds) {
  if (!known(seconds)) return [NONE, ""];
  if (seconds < 0.9995)
    return [seconds < 0.00995 ? fixed(1000 * seconds, 1) : count(1000 * seconds), "ms"];
  if (seconds < 120) return [seconds < 9.95 ? fixed(seconds, 1) : count(seconds), "s"];
  return seconds < 7200 ? [count(seconds / 60), "min"] : [fixed(seconds / 3600, 1), "h"];
}

export function prefixed(value, units) {
  let step = 0;
  while (step < units.length - 1 && value >= 999.5 * 1000 ** step) step += 1;
  return [number(value / 1000 ** step), units[step]];
}

export const clock = (unixSeconds) => new Date(1000 * unixSeconds).toTimeString().slice(0, 8);

export const position = (x, axis) => `${fixed(x, axis.decimals)} ${axis.unit}`.trim();
