// The binding sites that best explain the pair correlations so far.

import { $, element, reconcile, setCells, setHidden, setText } from "../dom.js";
import { count, number } from "../format.js";

export function showSites({ verdict, rows = [] }) {
  setHidden($("#sites"), !verdict);
  setHidden($("#sites table"), !rows.length);
  setText($("#sites p"), verdict ?? "");
  reconcile($("#sites tbody"), rows, {
    key: ([site]) => site,
    create: () => element("tr"),
    update: (row, [site, agreeing, pairs, p]) =>
      setCells(row, [site, `${count(agreeing)} of ${count(pairs)}`, number(p, 2)]),
  });
}
