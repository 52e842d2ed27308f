import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { tryLock } from '../../src/base/lock-file.ts';
import { createWorld, until, writeFiles } from '../support/world.ts';

it('does not bring back a trust that another process removed while it waited', async () => {
  const world = await createWorld({ files: { 'bugbuster.yaml': 'security: {allow_network: true}\n' } });
  const store = (entries) => writeFiles(world.home, { 'trust.json': JSON.stringify({ version: 1, entries }) });
  store({ '/other/bugbuster.yaml': 'digest' });
  const lock = tryLock(join(world.home, 'trust.json.lock'));
  const trusting = world.start(['trust']);
  await until(async () => (await world.audit()).length > 0);
  expect(trusting.child.exitCode).toBe(null);
  store({});
  lock.release();
  expect((await trusting.done).code).toBe(0);
  const { entries } = JSON.parse(readFileSync(join(world.home, 'trust.json'), 'utf8'));
  expect(Object.keys(entries)).toEqual([world.path('bugbuster.yaml')]);
});
