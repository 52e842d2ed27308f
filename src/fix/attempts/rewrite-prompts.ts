import { extname } from 'node:path';
import { quoteUntrusted } from '../../agent/untrusted.ts';
import { reindent } from '../../workspace/text/indentation.ts';
import { indentOf } from '../../workspace/text/lines.ts';
import { blockAt, definitionsIn } from '../locate/blocks.ts';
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
const MAX_SURROUNDINGS = 700;
const MAX_LINE_TOKENS = 60;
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

/** What a short file holds beside its functions: its documentation, imports and constants. */
function surroundings({ file: { lines, definitions } }: Suspect): string {
  const isOwn = (at: number): boolean => !definitions.some(({ start, end }) => start <= at && at < end);
  const text = lines.filter((line, at) => line.trim() && isOwn(at)).join('\n');
  return text.length <= MAX_SURROUNDINGS ? text : '';
}

/** Frames cost a slow model seconds, and tell it nothing that the test and the function do not. */
function gist(message = ''): string {
  const explanation = message.match(/^E {3}.*$/gm);
  return explanation ? explanation.map((line) => line.slice(1).trim()).join('\n') : message.replace(/^\s+at .*$/gm, '');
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
  const fields = [...new Set(suspect.text.match(/\b(?:this|self)\.#?\p{IDC}+/gu))];
  const failure = failureText(gist(lead.failure.message), cwd, MAX_FAILURE);
  const around = surroundings(suspect);
  const shown = [
    lead.test && `Test:\n${code(reindented(lead.test.text, ''))}`,
    around && `The rest of its file:\n${code(around)}`,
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

/** A line that can be asked for alone, with the words that the answer must start with. */
export interface Gap {
  /** Counted from the function's first line. */
  at: number;
  stem: string;
}

/** The indentation, with the target of an assignment or a loop, or else the first word. */
const STEM =
  /^\s*(?:for [\p{IDC}, ()]+? in\b|(?:(?:const|let|var) )?[\p{IDC}$.]+(?:\[(?:[^[\]]|\[[^[\]]*\])*\]|, \p{IDC}+)* :?=(?= )|(?:\} else )?[\p{IDC}$]+)/u;
const NO_LOGIC = /^\s*(?:else|try|finally|break|continue|pass|import|from|def|function|raise|throw)\b/;

/** The last line comes first: the model has the most to go on there, and each later prompt is a part of that one. */
export function gapsIn(suspect: Suspect): Gap[] {
  const first = opening(suspect).split('\n').length;
  const gaps = suspect.text.split('\n').flatMap((line, at) => {
    const stem = STEM.exec(line)?.[0];
    return stem && at >= first && !NO_LOGIC.test(line) ? [{ at, stem }] : [];
  });
  return gaps.reverse();
}

/**
 * `afresh`, narrowed to one line: the reply begins with the function as it is, up to that line. The model has not seen
 * what stood there, so it writes what belongs there.
 */
export function lineQuestion(afresh: Question, suspect: Suspect, { at, stem }: Gap): Question {
  const before = [suspect.comment, ...suspect.text.split('\n').slice(0, at).filter(Boolean), stem].filter(Boolean);
  const prefill = `${afresh.prefill.split('\n')[0]}\n${reindented(before.join('\n'), '')}`;
  return { text: afresh.text, prefill, stop: ['\n'], maxTokens: MAX_LINE_TOKENS };
}

/** The suspect's text with the line that a reply ends on. */
export function withLine(reply: string, asked: Question, suspect: Suspect, { at, stem }: Gap): string | undefined {
  if (!reply.startsWith(asked.prefill)) return undefined;
  const [rest = ''] = reply.slice(asked.prefill.length).split('\n');
  const lines = suspect.text.split('\n');
  // A line that opens a block where the old one did not, or the reverse, would not parse.
  const opens = (line = ''): boolean => /[:{([,]\s*$/.test(line);
  return rest.trim() && opens(rest) === opens(lines[at]) ? lines.with(at, stem + rest.trimEnd()).join('\n') : undefined;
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
  // A small model indents with spaces, whatever it was shown.
  if (/^\t/m.test(suspect.text) && !/^\t/m.test(text)) text = reindent(reindented(text, ''), [], [], '\t');
  return reindented(text, indentOf(suspect.text));
}
