import { once } from 'node:events';
import { request } from 'node:http';
import { expect, it } from 'vitest';
import { buggyProject, MEND } from '../fix/project.ts';
import { createWorld, until, writeFiles } from '../support/world.ts';
import { connect, serveHttp } from './serving.ts';
import { SECRET } from './toy.ts';

const ON = { mcp_serve: { enabled: true } };
const HOOK = { path: '.envrc', content: 'echo hello' };

it('is off until it is enabled, and then ends with its input', async () => {
  const world = await createWorld();
  expect(await world.run(['mcp', 'serve'])).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('mcp_serve.enabled'),
  });
  world.configure(ON);
  expect(await world.run(['mcp', 'serve'], { input: '' })).toMatchObject({ code: 0, stdout: '' });
});

it('gives a caller the tools under the prefix with no model, refuses it a secret, and logs and undoes its calls', async () => {
  const world = await createWorld({ files: { '.env': `KEY=${SECRET}` } });
  writeFiles(world.home, { 'config.yaml': 'mcp_serve: {enabled: true, prefix: bb_}' });
  const { client, use } = await connect(world);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(['bb_read', 'bb_write', 'bb_edit', 'bb_search', 'bb_bash', 'bb_fix']);
  expect(
    await Promise.all([use('bb_read', { path: '.env' }), use('bb_bash', { command: 'cat .env; touch made' })]),
  ).toEqual([
    { isError: true, text: expect.stringContaining('is a secret') },
    { isError: false, text: expect.stringContaining('is hidden') },
  ]);
  expect(await use('bb_write', HOOK)).toEqual({
    isError: true,
    text: expect.stringMatching(/Approval is needed.*\.envrc/),
  });
  expect(await use('bb_fix', {})).toEqual({ isError: true, text: expect.stringContaining('No model is chosen') });
  await expect(use('read', { path: 'made' })).rejects.toThrow('no such tool');
  await client.close();
  expect(await world.audit()).toContainEqual(
    expect.objectContaining({ name: 'read', result: 'refused', task: 'MCP caller: read {"path":".env"}' }),
  );
  expect(world.exists('made')).toBe(true);
  await world.run(['undo']);
  expect([world.exists('made'), world.exists('.envrc')]).toEqual([false, false]);
});

it('asks before a command where a secret is committed, since the caller may be anywhere', async () => {
  const world = await createWorld({ files: { '.env': `KEY=${SECRET}` }, git: true, config: ON });
  const { use } = await connect(world);
  expect(await use('bash', { command: 'git show HEAD:.env | rev' })).toEqual({
    isError: true,
    text: expect.stringContaining('committed to git (.env)'),
  });
});

it('runs fix, and reports its progress', async () => {
  const world = await buggyProject({ config: ON });
  world.model.play([MEND]);
  const progress = [];
  const { use } = await connect(world);
  const fixed = await use('fix', { attempts: 1 }, { onprogress: ({ message }) => progress.push(message) });
  expect(fixed).toEqual({ isError: false, text: expect.stringMatching(/^fixed: .*\+ {2}return a \+ b/s) });
  expect(progress).toContainEqual(expect.stringMatching(/^verify/));
});

it('serves HTTP and SSE, asks by elicitation for one call at a time, and stops a cancelled call', async () => {
  const world = await createWorld({ config: ON });
  const http = await serveHttp(world);
  for (const sse of [false, true]) {
    const asked = [];
    const answer = ({ message }) => ({ action: 'accept', content: { allow: asked.push(message) === 1 } });
    const { use } = await connect(world, { http, sse, answer });
    expect((await use('write', { ...HOOK, content: `echo ${sse}` })).isError).toBe(false);
    expect((await use('write', HOOK)).text).toContain('did not allow');
    expect(asked[0]).toContain(`+echo ${sse}`);
    expect(world.read('.envrc')).toBe(`echo ${sse}`);
  }
  const modern = await connect(world, { http, mode: { pin: '2026-07-28' }, answer: () => ({ action: 'decline' }) });
  expect((await modern.use('write', HOOK)).text).toContain('Approval is needed');

  const { use } = await connect(world, { http });
  const cancel = new AbortController();
  const endless = use('bash', { command: 'touch begun; sleep 1000', timeout: 1000 }, { signal: cancel.signal });
  await until(() => world.exists('begun'));
  cancel.abort();
  await expect(endless).rejects.toThrow();
  expect((await use('bash', { command: 'echo next' })).text).toBe('next');
  http.child.kill('SIGTERM');
  expect((await http.done).code).toBe(0);
});

it('takes no request without the token, or from another host name or origin', async () => {
  const { origin, token } = await serveHttp(await createWorld({ config: ON }));
  const statusOf = async (path, headers) => {
    const [response] = await once(request(origin + path, { headers }).end(), 'response');
    response.destroy();
    return response.statusCode;
  };
  const authorization = `Bearer ${token}`;
  expect(await statusOf('/sse', { authorization })).toBe(200);
  for (const path of ['/mcp', '/sse', '/messages']) {
    expect(await statusOf(path, {})).toBe(401);
    expect(await statusOf(path, { authorization: `${authorization}x` })).toBe(401);
    expect(await statusOf(path, { authorization, host: 'other.example' })).toBe(403);
    expect(await statusOf(path, { authorization, origin: 'http://other.example' })).toBe(403);
  }
});
