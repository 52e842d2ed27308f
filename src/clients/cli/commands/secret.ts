import { isatty } from 'node:tty';
import type { Options } from '../../../app/environment.ts';
import { assertSecretName, removeKey, setKey } from '../../../app/secrets.ts';
import { UsageError } from '../../../base/errors.ts';
import { secretNames } from '../../../secrets/keyring.ts';
import { askHidden } from '../hidden-prompt.ts';
import { print } from '../output.ts';
import { readPipedInput } from '../piped-input.ts';
import { inert } from '../terminal-text.ts';

/** `extra` is taken only to be refused here, in words that do not repeat it. */
export async function set(name: string, extra: string[], flags: Options): Promise<number> {
  assertSecretName(name);
  if (extra.length > 0) {
    const advice = `Type it at the prompt of \`bugbuster secret set ${name}\`, or pipe it in.`;
    throw new UsageError(`A key on the command line shows in the process list and the shell's history. ${advice}`);
  }
  // Where there is no store, that is said before the key is asked for.
  await secretNames();
  const key = isatty(0) ? await askHidden(`Key for ${name} (not shown): `) : await readPipedInput(true);
  await setKey(flags, name, key.trim());
  print(`Stored. The provider ${name} uses it, as long as its entry has no api_key.\n`);
  return 0;
}

export async function list(): Promise<number> {
  const names = await secretNames();
  for (const name of names) print(`${inert(name)}\n`);
  if (names.length === 0) process.stderr.write('No keys are stored. Add one with: bugbuster secret set PROVIDER\n');
  return 0;
}

export async function remove(name: string, flags: Options): Promise<number> {
  assertSecretName(name);
  await removeKey(flags, name);
  print(`Removed the key for ${name}.\n`);
  return 0;
}
