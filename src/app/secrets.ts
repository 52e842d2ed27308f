import { messageOf, UsageError } from '../base/errors.ts';
import { keyedProviders } from '../models/keys.ts';
import { removeSecret, storeSecret } from '../secrets/keyring.ts';
import { Redactor } from '../secrets/redactor.ts';
import { type Options, placesOf } from './environment.ts';
import { withTrail } from './own-trail.ts';

const MAX_KEY = 8192;

/** A name is never repeated in an error, in case a key was typed in its place. */
export function assertSecretName(name: string): void {
  if (!/^[\w.-]{1,40}$/.test(name) || new Redactor().redact(name) !== name)
    throw new UsageError(
      "Give a provider's name, of at most 40 letters, digits, dots, dashes and underscores. The key is asked for next.",
    );
}

export async function setKey(options: Options, name: string, key: string): Promise<void> {
  if (!key)
    throw new UsageError(`No key was given, so nothing was stored. Type or pipe one: bugbuster secret set ${name}`);
  // It goes into a header, which can hold nothing else.
  if (key.length > MAX_KEY || !/^[ -~]+$/.test(key))
    throw new UsageError(`A key is one line of at most ${MAX_KEY} ASCII characters. Nothing was stored.`);
  await logged(options, 'secret-set', name, async (home) => {
    await storeSecret(name, key);
    keyedProviders(home).set(name, true);
  });
}

export async function removeKey(options: Options, name: string): Promise<void> {
  await logged(options, 'secret-remove', name, async (home) => {
    keyedProviders(home).set(name, undefined);
    if (!(await removeSecret(name)))
      throw new UsageError(`No key is stored for ${name}. \`bugbuster secret list\` shows those that are.`);
  });
}

async function logged(
  options: Options,
  action: string,
  name: string,
  work: (home: string) => Promise<void>,
): Promise<void> {
  const { home, root } = placesOf(options);
  await withTrail({ home, project: { root }, redactor: new Redactor() }, async (trail) => {
    const record = (result: string, detail: string): void =>
      trail.record({ kind: 'action', name: action, risk_level: 2, approval: 'user', result, detail });
    record('running', name);
    await work(home).catch((error: unknown) => {
      record('failed', messageOf(error));
      throw error;
    });
    record('ok', name);
  });
}
