import { isatty } from 'node:tty';
import { loadEnvironment, type Options } from '../../../app/environment.ts';
import { admit, detectRuntimes } from '../../../app/runtimes.ts';
import { UsageError } from '../../../base/errors.ts';
import { EXIT_CODES } from '../../../protocol/events.ts';
import { type RunFlags, withSession } from '../attach.ts';
import { print, printJson } from '../output.ts';
import { confirm } from '../plain-prompt.ts';
import { inert } from '../terminal-text.ts';

export function list(flags: Options & { json?: boolean }): number {
  const found = detectRuntimes(flags);
  if (found.length === 0 && !flags.json) print('None of Hermes, OpenClaw, Copilot CLI and OpenCode was found.\n');
  for (const runtime of found) {
    const { name, title, program, folders, refusal } = runtime;
    const lines = [
      `${name}: ${title}`,
      `  program  ${program ?? 'not on the PATH'}`,
      ...folders.map((folder) => `  data     ${folder}`),
      ...(refusal ? [`  It can take no task: ${refusal}.`] : []),
    ];
    if (flags.json) printJson(runtime);
    else print(`${inert(lines.join('\n'))}\n`);
  }
  return 0;
}

export function run(name: string, words: string[], flags: RunFlags): Promise<number> {
  const environment = loadEnvironment(flags);
  // Before a model is chosen or a conversation begun for its sake.
  admit(environment, name);
  const task = words.join(' ').trim();
  if (!task) throw new UsageError(`There is no task. Give one, as in: bugbuster runtimes run ${name} "add a test"`);
  return withSession(flags, (session) => session.runGuest(name, task), environment);
}

/** No flag agrees in advance: each kind of data takes a yes of its own, typed after its preview. */
export async function adopt(name: string | undefined, flags: Options): Promise<number> {
  const { importFrom } = await import('../../../app/runtimes/import.ts');
  const attended = isatty(0) && isatty(2);
  const say = (text: string): void => print(`${inert(text)}\n`);
  let unasked = false;
  const succeeded = await importFrom(flags, name, {
    say,
    signal: new AbortController().signal,
    onProgress: () => {},
    async confirm({ summary, preview }) {
      say([summary, ...preview.map((step) => `  ${step}`)].join('\n'));
      unasked = !attended;
      return attended && confirm('Import these?');
    },
  });
  if (unasked) say('Nothing was imported: each kind takes its own yes. Run this in a terminal.');
  return unasked ? EXIT_CODES.blocked : succeeded ? 0 : EXIT_CODES.error;
}
