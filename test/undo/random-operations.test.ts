import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { bash } from '../support/scripted-model.ts';
import { treeOf } from '../support/tree.ts';
import { createWorld, until } from '../support/world.ts';

const RUNS = Number(process.env.PROPERTY_RUNS ?? 12);
const name = fc.constantFrom('a', 'b', 'dir', "'é x'", "$'\\xff'");
const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((parts) => parts.join('/'));
const operation = fc
  .tuple(path, path, fc.nat(3), fc.constantFrom('644', '755', '444', '500', '700'), fc.nat(10))
  .map(
    ([p, q, n, mode, kind]) =>
      [
        `echo ${n} > ${p}`,
        `echo ${n} >> ${p}`,
        `mkdir -p ${p}; echo ${n} > ${p}/a`,
        `rm -rf ${p}`,
        `mv ${p} ${q}`,
        `mv ${p} swap; mv ${q} ${p}; mv swap ${q}`,
        `cp -a ${p} ${q}`,
        `ln -sfn ${q} ${p}`,
        `chmod ${mode} ${p}`,
        `rm -rf ${p}; mkdir ${p}; : > ${p}/b`,
        `ln ${p} ${q}`,
      ][kind],
  );
const command = fc.array(operation, { minLength: 1, maxLength: 6 }).map((operations) => operations.join('; '));
const commands = fc.array(command, { minLength: 1, maxLength: 5 });
const files = { 'a/a': '1', 'a/dir/b': '2', b: '3', 'dir/a/a': '4', 'dir/b': '5' };

async function expectRoundTrip(world, before) {
  const after = treeOf(world.project);
  for (const [verb, tree] of [
    ['undo', before],
    ['redo', after],
    ['undo', before],
  ]) {
    expect(await world.run([verb])).toMatchObject({ code: 0, stderr: '' });
    expect(treeOf(world.project)).toEqual(tree);
  }
}

it('gives back identical trees after random file operations', { timeout: RUNS * 10_000 }, async () => {
  const property = fc.asyncProperty(commands, fc.boolean(), async (script, user) => {
    const world = await createWorld({ files, user });
    const before = treeOf(world.project);
    expect((await world.exec(script.map((text) => bash(text)))).code).toBe(0);
    await expectRoundTrip(world, before);
  });
  await fc.assert(property, { seed: 20_270_102, numRuns: RUNS, endOnFailure: true });
});

it('gives back identical trees after a kill at a random moment', { timeout: RUNS * 10_000 }, async () => {
  const property = fc.asyncProperty(commands, fc.nat(80), async (script, delay) => {
    const world = await createWorld({ files });
    const before = treeOf(world.project);
    world.model.play([...script, ...script, ...script].map((text) => bash(text.replaceAll('; ', '; sleep 0.002; '))));
    const run = world.start(['exec', 'Change things.']);
    await until(() => world.model.requests.length > 0);
    await sleep(delay * 2);
    run.child.kill('SIGKILL');
    await run.done;
    // The sandbox ends a moment after its parent.
    await sleep(50);
    await expectRoundTrip(world, before);
  });
  await fc.assert(property, { seed: 20_270_103, numRuns: RUNS, endOnFailure: true });
});
