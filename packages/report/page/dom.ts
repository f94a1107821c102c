export type Child = Node | string | false;

/** Strings become text, never markup. */
export function element(tagAndClasses: string, ...children: Child[]): HTMLElement {
  const [tag, ...classes] = tagAndClasses.split('.');
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.filter((child) => child !== false));
  return made;
}

export function styled(made: HTMLElement, style: Partial<CSSStyleDeclaration>): HTMLElement {
  Object.assign(made.style, style);
  return made;
}

export function section(id: string, title: string, note: string, ...children: Child[]): HTMLElement {
  return Object.assign(element('section', element('h2', title), element('p.note', note), ...children), { id });
}

export function table(heads: readonly string[], rows: readonly Child[][]): HTMLElement {
  const row = (cell: string, cells: readonly Child[]): HTMLElement =>
    element('tr', ...cells.map((content) => element(cell, content)));
  const body = element('tbody');
  for (const cells of rows) body.append(row('td', cells));
  return element('div.scroll', element('table', element('thead', row('th', heads)), body));
}

/** Parts are shares of the whole, each with its colour. */
export function bar(...parts: [share: number, color: string][]): HTMLElement {
  return element(
    'div.bar',
    ...parts.map(([share, background]) => styled(element('span'), { width: `${100 * share}%`, background })),
  );
}

export function keyed(color: string, text: string): HTMLElement {
  return Object.assign(element('span.keyed', styled(element('i'), { background: color }), text), { title: text });
}

export const COLORS = 8;

/** The first few of a list have colours of their own. */
export function colorOf(index: number): string {
  return index < COLORS ? `var(--series-${index})` : 'var(--other)';
}

/** A canvas cannot read the style sheet's variables. */
export function resolve(color: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(color.slice('var('.length, -1));
}
