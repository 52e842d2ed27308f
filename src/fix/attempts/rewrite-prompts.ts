import { extname } from 'node:path';
import { quoteUntrusted } from '../../agent/untrusted.ts';
import { blockAt, definitionsIn, indentOf } from '../locate/blocks.ts';
import type { Lead, Suspect } from '../locate/suspects.ts';
import { failureText } from './evidence.ts';

export const REWRITE_SYSTEM = 'You are an expert programmer. You write correct, simple code.';

/**
 * `afresh` hides the function's body: a small model that sees a bug tends to copy it. `repair` shows it, for a
 * function that does more than its tests say.
 */
export type Style = 'afresh' | 'repair';

export interface Question {
  text: string;
  prefill: string;
  stop: string[];
  maxTokens: number;
}

const MAX_FAILURE = 400;
const MAX_HELPERS = 4;
const FENCE = '```';

function reindented(text: string, indent: string): string {
  const own = indentOf(text);
  const lines = text.split('\n');
  return lines.map((line) => (line.trim() && line.startsWith(own) ? indent + line.slice(own.length) : line)).join('\n');
}

/** The header, with the docstring where a language keeps that inside the function. */
function opening({ header, text }: Suspect): string {
  return header + (/^\n\s*("""|''')[\s\S]*?\1/.exec(text.slice(header.length))?.[0] ?? '');
}

/** The test comes first and is the same in each style, so that the engine evaluates it once. */
export function question(lead: Lead, suspect: Suspect, style: Style, cwd: string, description?: string): Question {
  const language = extname(suspect.file.name).slice(1);
  const code = (text: string): string => `${FENCE}${language}\n${text}\n${FENCE}`;
  const commented = (text: string): string => reindented([suspect.comment, text].filter(Boolean).join('\n'), '');
  const helpers = lead.suspects
    .filter((other) => other !== suspect && other.header && suspect.text.includes(`${other.name}(`))
    .slice(0, MAX_HELPERS)
    .map(({ header }) => header.trim().replace(/\s*[{:]$/, ''));
  const fields = [...new Set(suspect.text.match(/\b(?:this|self)\.#?\w+/g))];
  const failure = failureText(lead.failure.message?.replace(/^\s+at .*$/gm, ''), cwd, MAX_FAILURE);
  const shown = [
    lead.test && `Test:\n${code(reindented(lead.test.text, ''))}`,
    helpers.length + fields.length > 0 && `Available: ${[...helpers, ...fields].join('; ')}`,
    style === 'repair' && `Buggy code:\n${code(commented(suspect.text))}\nFailure:\n${failure}`,
  ];
  const ask =
    style === 'repair'
      ? `Fix the bug in \`${suspect.name}\` so that the test passes. Answer with the whole corrected function.`
      : `Write \`${suspect.name}\` so that the test passes. Answer with the function alone.`;
  const start = suspect.header ? opening(suspect) : (suspect.text.split(suspect.name)[0] ?? '') + suspect.name;
  return {
    text: [description, quoteUntrusted(shown.filter(Boolean).join('\n')), ask].filter(Boolean).join('\n'),
    prefill: `${FENCE}${language}\n${commented(start)}`,
    // What follows the function's last line is of no use, and costs seconds.
    stop: [`\n${FENCE}\n`, ...(suspect.header.endsWith('{') ? ['\n}\n'] : ['\n\n\n', '\n\n#', '\nassert'])],
    maxTokens: 80 + Math.ceil(suspect.text.length / 2),
  };
}

/** The suspect's new text in a reply, indented as the old is. `undefined` where the reply holds no whole function. */
export function rewriteIn(reply: string, suspect: Suspect): string | undefined {
  const lines = reply.split('\n');
  const found = definitionsIn(lines).findLast(({ name }) => name === suspect.name);
  if (!found) return undefined;
  let { text } = blockAt(lines, found.start);
  const closing = suspect.text.split('\n').at(-1) ?? '';
  // The stop sequence takes the closing brace with it.
  const isOpen =
    suspect.header.endsWith('{') &&
    !text
      .split('\n')
      .at(-1)
      ?.startsWith(`${indentOf(text)}}`);
  if (isOpen) text += `\n${indentOf(text)}${closing.trim()}`;
  return reindented(text, indentOf(suspect.text));
}
