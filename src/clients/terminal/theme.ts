type Codes = readonly [on: string, off: string];

const colour = (on: string): Codes => [on, '39'];

/** The terminal's own palette, so that its owner's choice of colours holds. */
const DARK = {
  bold: ['1', '22'],
  dim: ['2', '22'],
  italic: ['3', '23'],
  underline: ['4', '24'],
  struck: ['9', '29'],
  accent: colour('36'),
  good: colour('32'),
  bad: colour('31'),
  warning: colour('33'),
  keyword: colour('35'),
  name: colour('94'),
} satisfies Record<string, Codes>;

/** Most palettes' yellow, cyan and green cannot be read on white. */
const LIGHT: typeof DARK = {
  ...DARK,
  accent: colour('38;5;25'),
  good: colour('38;5;28'),
  bad: colour('38;5;160'),
  warning: colour('38;5;130'),
  keyword: colour('38;5;90'),
  name: colour('38;5;26'),
};

const MARKS = { user: '› ', reply: '● ', tool: '▸ ', bar: '│ ', approval: '┃ ', good: '✓ ', bad: '✗ ', note: '! ' };
/** Words, where a screen reader would skip a symbol or spell out its name. */
const PLAIN_MARKS: typeof MARKS = {
  user: 'You: ',
  reply: 'Reply: ',
  tool: 'Tool: ',
  bar: '| ',
  approval: '',
  good: '',
  bad: '',
  note: 'Note: ',
};

export type Style = keyof typeof DARK;

export class Theme {
  readonly plain: boolean;
  readonly marks: typeof MARKS;
  /** The terminal's answer about its background may change this after the start. */
  light: boolean;
  readonly #coloured: boolean;

  constructor(env: NodeJS.ProcessEnv, plain: boolean) {
    this.plain = plain;
    this.marks = plain ? PLAIN_MARKS : MARKS;
    this.light = /;(?:7|15)$/.test(env.COLORFGBG ?? '');
    this.#coloured = !plain && !env.NO_COLOR;
  }

  readonly paint = (style: Style | undefined, text: string): string => {
    if (!this.#coloured || !style || text === '') return text;
    const [on, off] = (this.light ? LIGHT : DARK)[style];
    return `\x1b[${on}m${text}\x1b[${off}m`;
  };

  painter(style: Style): (text: string) => string {
    return (text) => this.paint(style, text);
  }
}
