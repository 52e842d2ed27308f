import { common, createLowlight } from 'lowlight';
import type { Style, Theme } from './theme.ts';

type Lowlight = ReturnType<typeof createLowlight>;
type Node = ReturnType<Lowlight['highlight']>['children'][number];

const STYLES: readonly [scopes: RegExp, style: Style][] = [
  [/^hljs-(?:comment|quote|meta)/, 'dim'],
  [/^hljs-(?:keyword|selector-tag|doctag|name)/, 'keyword'],
  [/^hljs-(?:string|regexp|addition)/, 'good'],
  [/^hljs-(?:number|literal|symbol|bullet)/, 'warning'],
  [/^hljs-(?:title|section)/, 'name'],
  [/^hljs-(?:type|built_in|attr)/, 'accent'],
  [/^hljs-deletion/, 'bad'],
];

/** Colours code in the languages that highlight.js calls common. */
export class Highlighter {
  readonly #theme: Theme;
  #lowlight?: Lowlight;

  constructor(theme: Theme) {
    this.#theme = theme;
  }

  /** Gives as many lines as it is given. */
  highlight(lines: readonly string[], language: string): readonly string[] {
    if (!language) return lines;
    this.#lowlight ??= createLowlight(common);
    if (!this.#lowlight.registered(language)) return lines;
    const { children } = this.#lowlight.highlight(language, lines.join('\n'));
    return children
      .map((node) => this.#painted(node))
      .join('')
      .split('\n');
  }

  #painted(node: Node, inherited?: Style): string {
    if (node.type === 'text') return node.value.replace(/.+/g, (line) => this.#theme.paint(inherited, line));
    if (node.type !== 'element') return '';
    const scope = String(node.properties.className);
    const style = STYLES.find(([scopes]) => scopes.test(scope))?.[1] ?? inherited;
    return node.children.map((child) => this.#painted(child, style)).join('');
  }
}
