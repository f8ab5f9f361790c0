// Small DOM helpers. Text is only ever set as text, so a user's note cannot become markup.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Writing the same text again would still cost a layout.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function setHidden(node, hidden) {
  if (node.hidden !== hidden) node.hidden = hidden;
}

export function setLevel(node, level = "") {
  if (node.dataset.level !== level) node.dataset.level = level;
}

export function setCells(row, texts) {
  texts.forEach((text, index) => setText(row.cells[index] ?? row.insertCell(), text));
}

// Gives `parent` one child for each item. Children are kept, so a click outlives an update.
export function reconcile(parent, items, { key, create, update }) {
  const wanted = new Set(items.map(key));
  const kept = new Map();
  for (const child of [...parent.children]) {
    if (wanted.has(child.key) && !kept.has(child.key)) kept.set(child.key, child);
    else child.remove();
  }
  items.forEach((item, index) => {
    const child = kept.get(key(item)) ?? create(item);
    kept.delete(key(item));
    Object.assign(child, { key: key(item), item });
    update?.(child, item);
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index]);
  });
}

// A one-key shortcut, which keeps out of the way of typing.
export function onKey(key, action) {
  addEventListener("keydown", (event) => {
    const typing = event.target.matches("select, input:not([type=range], [type=checkbox])");
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (typing || modified || event.repeat || event.key.toLowerCase() !== key) return;
    event.preventDefault();
    action();
  });
}

// Calls `action` with the text of the form's field.
export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action(form.elements.value.value.trim());
  });
}
