import { expect, it } from 'vitest';
import { inNamespace } from '../support/namespace.ts';
import { bash, edit, read, say, write } from '../support/scripted-model.ts';
import { treeOf } from '../support/tree.ts';
import { BIN, createWorld } from '../support/world.ts';

it('names a read-only home, and runs nothing', async () => {
  const world = await createWorld();
  await world.exec([]);
  world.model.play([write('a', 'x')]);
  const output = await inNamespace(
    world,
    `mount -o bind,ro ${world.home} ${world.home}; ${BIN} exec Go; echo "exit $?"`,
  );
  expect(output).toMatch(/exit 1[\s\S]*(?:writable|BUGBUSTER_HOME)/);
  expect([world.model.requests.length, world.exists('a')]).toEqual([0, false]);
});

it.each(['watches', 'instances'])('covers every change when the inotify %s are used up', async (limit) => {
  const files = Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`folder${n}/file`, 'old']));
  const world = await createWorld({ files });
  const before = treeOf(world.project);
  world.model.play([
    bash('echo new | tee folder*/file'),
    bash('rm -r folder19; echo KEY=1 > folder3/.env'),
    bash('cat folder3/.env'),
  ]);
  const output = await inNamespace(
    world,
    `echo ${limit === 'watches' ? 5 : 0} > /proc/sys/user/max_inotify_${limit} && ${BIN} exec --json Go`,
  );
  expect(JSON.parse(output.trim().split('\n').at(-1)).changed).toHaveLength(21);
  expect(world.model.requests.at(-1).messages.at(-1).content).toContain('hidden');
  await world.run(['undo']);
  expect(treeOf(world.project)).toEqual(before);
});

it('serves eight agents on one home, two to a project, and undoes each', async () => {
  const world = await createWorld({ files: Object.fromEntries([0, 1, 2, 3].map((n) => [`p${n}/keep`, 'x'])) });
  const step = ({ messages }) => {
    const [name, done] = [messages[1].content, (messages.length - 2) / 2];
    const steps = [
      write(name, 'a'),
      edit(name, 'a', 'b'),
      read(name),
      bash(`echo c >> ${name}`),
      bash(`cp ${name} ${name}.copy`),
    ];
    return steps[done] ?? say('Done.');
  };
  world.model.play(Array(100).fill(step));
  const agents = [0, 1, 2, 3, 4, 5, 6, 7].map((n) => ({ name: `agent${n}`, cwd: world.path(`p${n >> 1}`) }));
  const runs = await Promise.all(agents.map(({ name, cwd }) => world.run(['exec', '--json', name], { cwd })));
  expect(runs.map(({ code, stderr }) => [code, stderr])).toEqual(agents.map(() => [0, '']));
  expect(agents.map(({ name }, n) => world.read(`p${n >> 1}/${name}.copy`))).toEqual(agents.map(() => 'bc\n'));
  expect((await world.run(['audit', 'verify'])).code).toBe(0);

  for (const { cwd } of agents) expect(await world.run(['undo'], { cwd })).toMatchObject({ code: 0, stderr: '' });
  expect(Object.keys(treeOf(world.project)).filter((path) => path.includes('agent'))).toEqual([]);
});
