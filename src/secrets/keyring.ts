import { codeOf, Failure, messageOf } from '../base/errors.ts';

const SERVICE = 'bugbuster';

/** The credential store is missing, locked or broken. */
export class NoKeyring extends Failure {}

function explain(error: unknown): NoKeyring {
  const cause = messageOf(error).split('\n')[0];
  const mend =
    codeOf(error) === 'NoStorageAccess' || process.platform !== 'linux'
      ? 'Unlock it and try again'
      : 'On Linux it takes a Secret Service, such as GNOME Keyring or KWallet, on the session bus. Start one';
  return new NoKeyring(
    `The OS credential store cannot be used (${cause}). ${mend}, or keep the key in a variable: api_key: "\${MY_KEY}"`,
  );
}

/** The native binding is loaded at first use, so that a run with no key pays nothing for it. */
async function library() {
  return (await import('@napi-rs/keyring')).default;
}

async function entryFor(name: string) {
  const { AsyncEntry } = await library();
  // Left to itself, the library falls back on the kernel's keyring, which forgets everything at the next restart.
  return new AsyncEntry(SERVICE, name, { linux: { store: 'secret-service' } });
}

async function inStore<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw explain(error);
  }
}

export function readSecret(name: string): Promise<string | undefined> {
  return inStore(async () => (await (await entryFor(name)).getPassword()) ?? undefined);
}

export function storeSecret(name: string, value: string): Promise<void> {
  return inStore(async () => (await entryFor(name)).setPassword(value));
}

/** Gives `false` where there was none. */
export function removeSecret(name: string): Promise<boolean> {
  return inStore(async () => (await entryFor(name)).deleteCredential());
}

export function secretNames(): Promise<string[]> {
  return inStore(async () => {
    // The search cannot be pinned to one store. Making an entry proves that the right one is there.
    await entryFor(SERVICE);
    const found = await (await library()).findCredentialsAsync(SERVICE);
    return found.map(({ account }) => account).sort();
  });
}
