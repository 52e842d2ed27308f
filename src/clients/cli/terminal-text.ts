import { styleText } from 'node:util';
import { inert } from '../../base/inert.ts';

type Style = Parameters<typeof styleText>[0];

export { inert };

export type Paint = (style: Style, text: string) => string;

/** A line for the user on standard error. */
export function note(text: string): void {
  process.stderr.write(`${inert(text)}\n`);
}

/** Colour where a terminal wants it. */
export function painterFor(stream: NodeJS.WriteStream): Paint {
  const wanted = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return (style, text) => (wanted ? styleText(style, text, { validateStream: false }) : text);
}

export function paintDiff(diff: string, paint: Paint): string {
  return inert(diff).replace(/^(?:diff |---|\+\+\+|[-+@]).*/gm, (line) => {
    if (/^(?:diff |---|\+\+\+)/.test(line)) return paint('bold', line);
    return paint(line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : 'cyan', line);
  });
}

export function indented(text: string, prefix: string): string {
  return text.replace(/\n$/, '').replace(/^/gm, prefix);
}
