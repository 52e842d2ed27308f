// Past 8,000 entries, scans are shared with other threads.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { installIn } from '../support/install.ts';
import { bash, read } from '../support/scripted-model.ts';
import { treeOf } from '../support/tree.ts';
import { createWorld } from '../support/world.ts';

const files = Object.fromEntries(
  Array.from({ length: 12_000 }, (_, n) => [`d${n % 300}/é${n}`, `${n}\n`.repeat(n % 40)]),
);
const MMAP = "import mmap; f = open('d299/é299', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[0:1] = b'x'; m.flush()";

it('covers every file, with threads and where they fail', async () => {
  const world = await createWorld({ files });
  const turnAndUndo = async () => {
    const before = treeOf(world.project);
    const { result } = await world.exec([bash('rm -r d2[0-8]?'), bash(`python3 -c "${MMAP}"`)]);
    expect(result.changed).toHaveLength(90 * 40 + 1);
    expect(await world.run(['undo'])).toMatchObject({ code: 0, stderr: '' });
    expect(treeOf(world.project)).toEqual(before);
  };
  await turnAndUndo();

  world.write({ 'd250/é250': 'the user changed this\n', 'd299/é299': 'and this\n' });
  const dist = installIn(world.base);
  writeFileSync(join(dist, 'scan-thread.cjs'), 'setTimeout(() => { throw new Error(); }, 50)');
  world.bin = join(dist, 'bugbuster.cjs');
  await turnAndUndo();
});

it('sees what the user adds and moves between the first walk and the first command', async () => {
  const world = await createWorld({ files: { ...files, 'z/deep/old': 'old' } });
  let before = {};
  const meddle = () => {
    world.sh('mv z y; mkdir -p z/deep; echo new > z/deep/new; echo PORT=1 > d298/.env; echo added > d297/added');
    before = treeOf(world.project);
    return bash('cat d298/.env; rm -r y z d297');
  };
  const { outputs } = await world.exec([read('z/deep/old'), meddle]);
  expect(outputs[1]).toContain('hidden');
  await world.run(['undo']);
  expect(treeOf(world.project)).toEqual(before);
});
