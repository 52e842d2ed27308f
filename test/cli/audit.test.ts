import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, it } from 'vitest';
import { bash, read, write } from '../support/scripted-model.ts';
import { createWorld, until } from '../support/world.ts';

function tamper(world, sql) {
  const db = new DatabaseSync(join(world.home, 'audit.db'));
  db.exec(`DROP TRIGGER audit_log_no_update; DROP TRIGGER audit_log_no_delete; ${sql}`);
  db.close();
}

it('records each model call and tool run, before and after', async () => {
  const world = await createWorld();
  await world.exec([write('a\u{1F41B}', 'x'), read('nul\0 \ud800')], { prompt: 'The task' });
  const rows = await world.audit();
  expect(rows.map(({ kind, result }) => `${kind} ${result}`).slice(0, 4)).toEqual([
    'model started',
    'model ok',
    'tool started',
    'tool ok',
  ]);
  expect(rows[3]).toMatchObject({
    workspace: world.project,
    task: 'The task',
    risk_level: 1,
    model: 'scripted',
    inference_location: 'device',
  });
  expect(rows).toContainEqual(expect.objectContaining({ name: 'read', result: 'refused' }));
  expect(await world.audit('--external')).toEqual([]);
  expect((await world.run(['audit', 'verify'])).code).toBe(0);
});

it('lists what left the machine', async () => {
  const world = await createWorld({ config: { provider: { location: 'lan' } } });
  const { result } = await world.exec([write('a', 'x')]);
  const rows = await world.audit('--external');
  expect(new Set(rows.map((row) => `${row.kind} ${row.inference_location} ${row.external_data_shared}`))).toEqual(
    new Set(['model lan true']),
  );
  expect(result.sentTo).toEqual([new URL(world.model.url).host]);
});

it.each([
  ["UPDATE audit_log SET result = 'x' WHERE id = 3", 'row 3 was changed'],
  ['DELETE FROM audit_log WHERE id = 2', 'row 2 was removed'],
  ['DELETE FROM audit_log WHERE id = 6', 'row 6 was cut from the end'],
  ['DELETE FROM audit_log', 'row 1 was cut from the end'],
])('finds %s, also once more rows follow', async (sql, message) => {
  const world = await createWorld();
  await world.exec([write('a', 'x')]);
  tamper(world, sql);
  expect(await world.run(['audit', 'verify'])).toMatchObject({ code: 1, stdout: expect.stringContaining(message) });
  await world.exec([]);
  expect(await world.run(['audit', 'verify'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(message.slice(0, 6)),
  });
});

it('is whole in a copy of audit.db alone', async () => {
  const world = await createWorld();
  await world.exec([]);
  copyFileSync(join(world.home, 'audit.db'), join(world.base, 'copy.db'));
  expect(new DatabaseSync(join(world.base, 'copy.db')).prepare('SELECT * FROM audit_log').all()).toHaveLength(2);
});

it('notices that the whole database was deleted', async () => {
  const world = await createWorld();
  await world.exec([]);
  for (const suffix of ['', '-wal', '-shm']) rmSync(join(world.home, `audit.db${suffix}`), { force: true });
  expect((await world.run(['audit', 'verify'])).code).toBe(1);
});

it('runs nothing that it cannot log', async () => {
  const world = await createWorld();
  const breakLog = () => {
    tamper(
      world,
      "CREATE TRIGGER broken BEFORE INSERT ON audit_log WHEN NEW.kind = 'tool' BEGIN SELECT RAISE(ABORT, 'no'); END",
    );
    return write('a', 'x');
  };
  const { code, result } = await world.exec([breakLog]);
  expect([code, world.exists('a'), result.reason]).toEqual([
    1,
    false,
    expect.stringContaining('audit log cannot be written'),
  ]);
});

it('keeps one chain for several processes on a new home, and its rows through SIGKILL', async () => {
  const world = await createWorld({ files: { a: 'x' } });
  const step = ({ messages }) =>
    messages.length < 20
      ? read('a', { offset: 1, limit: messages.length })
      : bash(`touch ${messages[1].content}; sleep 60`);
  world.model.play(Array(200).fill(step));
  const names = ['p', 'q', 'r', 's', 't', 'u'];
  const runs = names.map((name) => world.start(['exec', name]));
  await until(() => names.every(world.exists) || runs.some(({ child }) => child.exitCode !== null));
  for (const { child } of runs) child.kill('SIGKILL');
  expect((await Promise.all(runs.map(({ done }) => done))).map(({ signal }) => signal)).toEqual(
    names.map(() => 'SIGKILL'),
  );
  const commands = (await world.audit()).filter(({ name }) => name === 'bash');
  expect(commands.map(({ task }) => task).sort()).toEqual(names);
  expect((await world.run(['audit', 'verify'])).code).toBe(0);
});
