import { spawn } from 'node:child_process';
import { messageOf, Refusal } from '../../base/errors.ts';

export interface RipgrepRun {
  args: string[];
  cwd: string;
  input?: string;
  /** What ends each record of the output. */
  separator: string;
  signal: AbortSignal;
  onRecord(record: string): void;
}

const MAX_COMPLAINT_LENGTH = 2000;

/** Runs the bundled ripgrep with no shell, configuration or environment, and hands over its output as it comes. */
export async function ripgrep({ args, cwd, input, separator, signal, onRecord }: RipgrepRun): Promise<void> {
  const { rgPath } = await import('@vscode/ripgrep');
  signal.throwIfAborted();
  // With unreadable files and bad ignore rules silenced, whatever is left on standard error is about the pattern.
  const child = spawn(rgPath, ['--no-config', '--no-messages', '--no-ignore-messages', ...args], {
    cwd,
    env: {},
    signal,
    killSignal: 'SIGKILL',
  });
  const closed = new Promise<Error | undefined>((resolve) => {
    child.on('error', resolve);
    child.on('close', (_, killer) => resolve(killer ? new Error(`ended by ${killer}`) : undefined));
  });
  let complaint = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    complaint = (complaint + text).slice(-MAX_COMPLAINT_LENGTH);
  });
  // ripgrep stops reading once it has enough matches.
  child.stdin.on('error', () => {}).end(input);
  let rest = '';
  for await (const chunk of child.stdout.setEncoding('utf8')) {
    const records = `${rest}${chunk}`.split(separator);
    rest = records.pop() ?? '';
    for (const record of records) onRecord(record);
  }
  const failure = await closed;
  signal.throwIfAborted();
  if (failure) throw new Refusal(`The search could not run (${messageOf(failure)}). Tell the user.`);
  if (complaint !== '') {
    // Later paragraphs advise flags that the caller cannot pass.
    const reason = complaint.replace(/^rg: /, '').split('\n\n')[0]?.trim();
    throw new Refusal(
      `${reason}\nThe pattern is a regex for one line. Put \\ before ( [ { + * ? to find them as they are.`,
    );
  }
}
