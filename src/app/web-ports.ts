import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ifExists } from '../base/errors.ts';
import { isRunning, processIdentity } from '../base/process-identity.ts';

const folderIn = (home: string): string => join(home, 'web', 'ports');

/** The marks are named `<port>@<process>`. Those of a killed process count for nothing. */
function marks(home: string): { name: string; port: number; live: boolean }[] {
  return (ifExists(() => readdirSync(folderIn(home))) ?? []).map((name) => {
    const [port, owner = ''] = name.split('@');
    return { name, port: Number(port), live: isRunning(owner) };
  });
}

/** Tells the sandboxes of every bugbuster process to keep commands from a port. Gives the function that ends that. */
export function markWebPort(home: string, port: number): () => void {
  const folder = folderIn(home);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const { name, live } of marks(home)) if (!live) rmSync(join(folder, name), { force: true });
  const path = join(folder, `${port}@${processIdentity()}`);
  writeFileSync(path, '');
  return () => rmSync(path, { force: true });
}

export function servesWebApp(home: string, port: number): boolean {
  return marks(home).some((mark) => mark.port === port && mark.live);
}
