import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

export const never = new AbortController().signal;

export function temporaryHome() {
  const home = mkdtempSync(join(tmpdir(), 'bugbuster-home-'));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  return home;
}
