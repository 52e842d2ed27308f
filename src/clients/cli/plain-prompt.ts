import { createInterface } from 'node:readline/promises';
import type { Answer, PermissionRequest } from '../../protocol/events.ts';
import { indented, inert, paintDiff, painterFor } from './terminal-text.ts';
import { answerFrom, YES } from './typed-answer.ts';

/** One line from the terminal. `undefined` at the end of input, and Ctrl-C goes on to the process's own handler. */
export async function askLine(question: string, signal?: AbortSignal): Promise<string | undefined> {
  // The terminal's own line editing is enough here, and leaves it as it was if the process dies.
  const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false, signal });
  const closed = new Promise<undefined>((resolve) => lines.once('close', () => resolve(undefined)));
  try {
    return process.stdin.readableEnded ? undefined : await Promise.race([lines.question(question), closed]);
  } finally {
    lines.close();
  }
}

export async function confirm(question: string, signal?: AbortSignal): Promise<boolean> {
  return /^y(?:es)?$/i.test((await askLine(`${question} [y/N] `, signal))?.trim() ?? '');
}

export async function askPermission(request: PermissionRequest, signal: AbortSignal): Promise<Answer> {
  const paint = painterFor(process.stderr);
  // Every line from the model sits behind a bar, so that none can pass for part of the question.
  const quoted = [inert(request.summary), ...(request.preview ? [paintDiff(request.preview, paint)] : [])];
  const lines = [
    paint(['bold', 'yellow'], `Approval needed: ${inert(request.tool)}, level ${request.level}`),
    ...quoted.map((text) => indented(text, '  | ')),
    ...request.reasons.map((why) => `This call ${inert(why).replaceAll('\n', ' ')}`),
  ];
  process.stderr.write(`${lines.join('\n')}\n`);

  const offered = request.scopes.map((scope) => `[${YES[scope].key}] ${YES[scope].words}, `).join('');
  const question =
    request.confirmation === undefined
      ? `Allow? ${offered}[n] no, or type a reason for no: `
      : `To go on, type "${request.confirmation}": `;
  return answerFrom((await askLine(question, signal))?.trim() ?? '', request);
}
