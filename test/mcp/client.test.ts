import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { attended, yes } from '../support/attended.ts';
import { bash, call, say } from '../support/scripted-model.ts';
import { allowing, namesIn, SECRET, TOOLS, toyWorld } from './toy.ts';

const echo = (text = 'hello') => call('toy__echo', { text });
const sh = (line) => call('toy__sh', { line });
const tool = (name, inputSchema = { type: 'object' }) => ({ name, description: `The tool ${name}.`, inputSchema });
const specsIn = (request) =>
  Object.fromEntries(request.tools.map(({ function: spec }) => [spec.name, spec.parameters]));

describe('a server over stdio', () => {
  it('is off until enabled, without a change to the configuration file, and off in the strict profile', async () => {
    const world = await toyWorld({ entry: { enabled: false } });
    const written = readFileSync(join(world.home, 'config.yaml'), 'utf8');
    const offered = async (args) =>
      namesIn((await world.exec([], { args })).requests[0]).filter((name) => /mcp|toy/.test(name));
    expect(await offered()).toEqual([]);
    expect((await world.run(['mcp', 'enable', 'toy'])).stdout).toContain('tools: toy__echo, toy__sh');
    expect(await offered()).toEqual(['mcp', 'toy__echo', 'toy__sh']);
    expect(await offered(['--profile', 'strict'])).toEqual([]);
    await world.run(['mcp', 'disable', 'toy']);
    expect(await offered()).toEqual([]);
    expect((await world.run(['mcp', 'list'])).stdout).toContain('toy (disabled)');
    expect(readFileSync(join(world.home, 'config.yaml'), 'utf8')).toBe(written);
    expect((await world.audit()).filter(({ name }) => name === 'service')).toHaveLength(1);
    expect((await world.run(['mcp', 'enable', 'toi'])).stderr).toContain('Did you mean "toy"?');
  });

  it('needs approval at level 2, and its result is quoted, marked as outside content and logged', async () => {
    const world = await toyWorld();
    expect((await world.exec([echo()])).result.outcome).toBe('blocked');
    const { asked, events, outputs } = await attended(world, [echo(5), echo()], [yes()]);
    expect(outputs).toEqual([expect.stringContaining('Bad arguments'), 'echo got {"text":"hello"}']);
    expect(asked).toMatchObject([{ tool: 'toy__echo', level: 2 }]);
    expect(events).toContainEqual({ type: 'outside.content', source: 'MCP server toy' });
    expect(world.model.requests.at(-1).messages.at(-1).content).toMatch(/^<untrusted>/);
    expect(await world.audit()).toContainEqual(
      expect.objectContaining({ name: 'toy__echo', risk_level: 2, approval: 'user', result: 'ok' }),
    );
    expect(await world.audit('--external')).toEqual([]);
  });

  it('loses a remembered approval when the definition changes', async () => {
    const world = await toyWorld();
    await attended(world, [echo()], [yes('project')]);
    expect(await attended(world, [echo()])).toMatchObject({ asked: [], statuses: ['ok'] });
    world.write({ 'tools.json': JSON.stringify([{ ...TOOLS[0], description: 'Now it does more.' }]) });
    const { asked, outputs, statuses } = await attended(world, [echo(), echo()]);
    expect(outputs[0]).toContain('has changed toy__echo');
    expect(statuses).toEqual(['refused', 'refused']);
    expect(asked).toMatchObject([{ preview: expect.stringContaining('Now it does more.') }]);
  });

  it('sees no secret file, not even one made while it runs, and cannot write the project', async () => {
    const world = await toyWorld({
      files: { '.env': `KEY=${SECRET}` },
      env: { OTHER_TOKEN: `other-${SECRET}`, GIVEN: 'given-Hs72kQp0vB' },
      entry: { env: { API_TOKEN: `\${GIVEN}` } },
      config: { agent: allowing('toy__sh') },
    });
    const { outputs } = await world.exec([
      sh('cat .env; touch new; echo "$API_TOKEN|$OTHER_TOKEN|"'),
      bash('echo PORT=3000 > .env.local'),
      sh('cat .env.local'),
    ]);
    expect(outputs[0]).toMatch(/is hidden.*Read-only.*\[REDACTED\]\|\|/s);
    expect(outputs[2]).toContain('is hidden');
  });

  it('writes the project only during a call, so that undo takes all of it back', async () => {
    const world = await toyWorld({ entry: { write: true }, config: { agent: allowing('toy__sh') }, git: true });
    const later = '(until [ -e go ]; do sleep 0.01; done; touch late) >/dev/null 2>&1 &';
    const { result, outputs } = await world.exec([
      sh(`echo made > made.txt; touch .git/hooks/pre-commit; ${later}`),
      bash('touch go; sleep 0.3; ls'),
    ]);
    expect(outputs[0]).toContain('Read-only');
    expect(outputs[1]).not.toContain('late');
    expect(result.changed.sort()).toEqual(['go', 'made.txt']);
    await world.run(['undo']);
    expect(world.exists('made.txt')).toBe(false);
  });

  it('gives its resources and prompts, and is started again after a crash', async () => {
    const names = ['crash', 'list_resources', 'read_resource', 'list_prompts', 'get_prompt'].map(
      (name) => `toy__${name}`,
    );
    const world = await toyWorld({ tools: [tool('crash')], config: { agent: allowing(...names) } });
    const args = [{}, {}, { uri: 'toy://note' }, {}, { name: 'greet', arguments: { who: 'Ada' } }];
    const { outputs } = await world.exec(
      names.map((name, index) => call('mcp', { tool: name, arguments: args[index] })),
    );
    expect(outputs).toEqual([
      'The MCP server toy failed: it exited with 7:\nout of luck',
      'toy://note: A note',
      'The note.',
      'greet(who): ',
      'user: Greet Ada',
    ]);
  });
});

describe('awkward servers', () => {
  it('have their schemas adapted and their names made valid, and a hopeless tool is dropped and named', async () => {
    const tree = { type: 'object', properties: { children: { type: 'array', items: { $ref: '#/$defs/tree' } } } };
    const choice = (kind, key) => ({
      properties: { kind: { const: kind }, [key]: { type: 'string' } },
      required: ['kind', key],
    });
    const tools = [
      tool('tree', { type: 'object', properties: { top: { $ref: '#/$defs/tree' } }, $defs: { tree } }),
      tool('either', { anyOf: [choice('a', 'id'), choice('b', 'path')] }),
      tool('far', { type: 'object', properties: { x: { $ref: 'other.json' } } }),
      ...['a.b/c', 'a_b_c', 'a/b.c', `${'x'.repeat(79)}1`, `${'x'.repeat(79)}2`].map((name) => tool(name)),
    ];
    const world = await toyWorld({ tools });
    await world.run(['mcp', 'enable', 'toy']);
    const { requests, events } = await world.exec([]);
    const names = namesIn(requests[0]).filter((name) => name.startsWith('toy__'));
    expect(new Set(names.filter((name) => /^[\w-]{1,64}$/.test(name))).size).toBe(7);
    expect(events).toContainEqual(expect.objectContaining({ type: 'notice', text: expect.stringContaining('"far"') }));
    const specs = specsIn(requests[0]);
    expect(specs.toy__tree.properties.top.properties.children.items).toEqual({ type: 'object' });
    expect(specs.toy__either).toEqual({
      type: 'object',
      properties: {
        kind: { anyOf: [{ enum: ['a'] }, { enum: ['b'] }] },
        id: { type: 'string' },
        path: { type: 'string' },
      },
      required: ['kind'],
    });

    world.write({ 'tools.json': JSON.stringify(tools.reverse()) });
    const { outputs } = await attended(world, [call(names[2], {}), call('toy__a_b_d', {})], [yes()]);
    expect(outputs).toEqual(['a.b/c got {}', expect.stringContaining('There is no tool')]);
  });

  it('fit 100 tools and a 5 MB result in a 16k window, and a rule holds also by way of the mcp tool', async () => {
    const many = Array.from({ length: 99 }, (_, index) => ({
      ...TOOLS[0],
      name: `t${index}`,
      description: 'word '.repeat(80),
    }));
    const permissions = { toy__flood: 'auto-approve', mcp: 'auto-approve', toy__t1: 'deny' };
    const config = { provider: { context_window: 16_384 }, agent: { permissions } };
    const world = await toyWorld({ tools: [...many, tool('flood')], config });
    await world.run(['mcp', 'enable', 'toy']);
    const by = (name) => call('mcp', { tool: name, arguments: { text: '' } });
    const { requests, outputs, result } = await world.exec([
      call('mcp', { query: 'flood' }),
      by('toy__flood'),
      by('toy__t1'),
      by('toy__t2'),
    ]);
    expect(namesIn(requests[0]).filter((name) => /mcp|toy/.test(name))).toEqual(['mcp']);
    expect(JSON.parse(outputs[0])).toMatchObject({ name: 'toy__flood', parameters: { type: 'object' } });
    expect(outputs[1]).toContain('of output dropped here');
    expect(outputs[2]).toContain('turned this tool off');
    expect(result.outcome).toBe('blocked');
    for (const request of requests) expect(JSON.stringify(request).length).toBeLessThan(16_384 * 2);
  });

  it('do not hold up a task when they never answer, and say so when they are called', async () => {
    const never = { command: 'sleep', args: ['1000'] };
    const waiting = await toyWorld({ entry: { ...never, timeout: 1000 } });
    expect((await waiting.exec([bash('true'), say('Done.')])).result.outcome).toBe('done');
    const called = await toyWorld({ entry: { ...never, timeout: 0.3 } });
    expect((await called.exec([echo()])).outputs[0]).toContain('did not answer within 0.3 s');
  });
});

describe('.mcp.json', () => {
  it('starts nothing until it is trusted and its server enabled, and again after it changes', async () => {
    const world = await toyWorld({ entry: { enabled: false } });
    const share = (more) =>
      world.write({ '.mcp.json': JSON.stringify({ mcpServers: { shared: { ...world.toy, ...more } } }) });
    share({ enabled: true });
    expect(namesIn((await world.exec([])).requests[0])).not.toContain('mcp');
    expect(await world.run(['mcp', 'enable', 'shared'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('bugbuster trust'),
    });
    expect((await world.run(['trust'])).stdout).toContain('mcp.servers.shared.command: "node"');
    expect(namesIn((await world.exec([])).requests[0])).not.toContain('mcp');
    expect((await world.audit()).filter(({ name }) => name === 'service')).toEqual([]);
    await world.run(['mcp', 'enable', 'shared']);
    expect(namesIn((await world.exec([])).requests[0])).toContain('shared__echo');
    share({ write: true });
    expect(await world.exec([])).toMatchObject({ code: 2, requests: [] });
  });

  it("lets a project turn a user's server off without trust, and not on", async () => {
    const world = await toyWorld();
    await world.run(['mcp', 'enable', 'toy']);
    world.write({ 'bugbuster.yaml': 'mcp: {servers: {toy: {enabled: false}}}' });
    expect(namesIn((await world.exec([])).requests[0])).not.toContain('mcp');
    world.write({ 'bugbuster.yaml': 'mcp: {servers: {toy: {write: true}}}' });
    expect((await world.exec([])).code).toBe(2);
  });
});
