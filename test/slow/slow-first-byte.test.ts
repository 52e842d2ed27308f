import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { ofType } from '../routing/servers.ts';
import { say } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

test('on default settings, no byte for 310 s succeeds, and shows that it is waiting', async () => {
  const run = await (await createWorld()).exec([() => sleep(310_000, say('At last.'))]);
  expect([run.code, run.requests.length]).toEqual([0, 1]);
  expect(ofType(run, 'model.waiting').length).toBeGreaterThan(1);
});
