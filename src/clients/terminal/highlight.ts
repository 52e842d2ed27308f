import { common, createLowlight } from 'lowlight';
import type { Style, Theme } from './theme.ts';

type Lowlight = ReturnType<typeof createLowlight>;
type Node = ReturnType<Lowlight['highlight']>['children'][number];

const LIKELY = ['bash', 'json', 'python', 'typescript', 'javascript'];
const MAX_UNCLOSED = 3000;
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
  readonly #lowlight: Lowlight = createLowlight();
  readonly #unloaded: string[] = [...new Set([...LIKELY, ...Object.keys(common)])];
  /** The lines of a comment or a string that has not ended, which are highlighted again with the next. */
  #unclosed = '';

  constructor(theme: Theme) {
    this.#theme = theme;
  }

  /** Colours the next line of a code block. */
  line(line: string, language: string): string {
    if (!language || !this.#knows(language)) return line;
    const code = `${this.#unclosed}${line}\n`;
    const { children } = this.#lowlight.highlight(language, code);
    this.#unclosed = children.at(-1)?.type === 'element' && code.length <= MAX_UNCLOSED ? code : '';
    const painted = children.map((node) => this.#painted(node)).join('');
    return painted.split('\n').at(-2) ?? line;
  }

  endBlock(): void {
    this.#unclosed = '';
  }

  /** Only a loaded grammar tells its other names, such as `ts`, and loading them all would hold up the keyboard. */
  #knows(language: string): boolean {
    while (!this.#lowlight.registered(language)) {
      const name = this.#unloaded.shift() ?? '';
      const grammar = common[name];
      if (!grammar) return false;
      this.#lowlight.register(name, grammar);
    }
    return true;
  }

  #painted(node: Node, inherited?: Style): string {
    if (node.type === 'text') return node.value.replace(/.+/g, (line) => this.#theme.paint(inherited, line));
    if (node.type !== 'element') return '';
    const scope = String(node.properties.className);
    const style = STYLES.find(([scopes]) => scopes.test(scope))?.[1] ?? inherited;
    return node.children.map((child) => this.#painted(child, style)).join('');
  }
}
