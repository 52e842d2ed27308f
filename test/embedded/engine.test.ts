import {
  appendFileSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it, vi } from 'vitest';
import { hermesSyntax, listSyntax, xmlSyntax } from '../../src/models/embedded/host/call-syntax.ts';
import { loadRuntime } from '../../src/models/embedded/host/llama.ts';
import { spacedJson } from '../../src/models/embedded/host/schema-grammar.ts';
import { writeHybridModel, writeWithTemplate } from './model-variants.ts';
import { ask, hostPid, READ_TOOL, realEngine } from './real-engine.ts';
import { HERMES, XML } from './templates.ts';
import { never } from './temporary-home.ts';

vi.setConfig({ testTimeout: 180_000, hookTimeout: 180_000 });

const FRANCE = { text: 'What is the capital of France?' };
const RULES = Array.from({ length: 14 }, (_, index) => `Rule ${index}: answer in plain words.`).join('\n');
const eventually = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 50 });

const engine = await realEngine('smollm2-135m');
const folder = mkdtempSync(join(tmpdir(), 'bugbuster-engine-'));
// Longer than the path of a socket may be.
const home = engine.furnish(join(folder, 'long'.repeat(30)));
const wireWith = (options) => engine.embeddedWire({ home, modelPath: engine.modelPath, window: 1024, ...options });
const wire = wireWith();
const savedStates = () => readdirSync(join(home, 'prompt-cache')).map((name) => join(home, 'prompt-cache', name));

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

afterAll(async () => {
  await engine.stopEngine(home, never);
  rmSync(folder, { recursive: true });
  engine.remove();
});

describe('a real model', () => {
  it('is described without starting the engine', async () => {
    expect(await wireWith({ window: undefined }).describe(never)).toEqual({
      window: 8192,
      tools: 'weak',
      continues: true,
      images: false,
    });
    expect(existsSync(join(home, 'run'))).toBe(false);
  });

  it('streams an answer, and evaluates only the new tokens at the next step', async () => {
    const deltas = [];
    const first = await ask(wire, FRANCE, (delta) => deltas.push(delta));
    expect(first.text).toContain('Paris');
    expect(deltas[0]).toEqual({ type: 'alive' });
    expect(deltas.map(({ text }) => text ?? '').join('')).toBe(first.text);

    const messages = [
      { role: 'user', ...FRANCE },
      { role: 'assistant', text: first.text, calls: [] },
      { role: 'user', text: 'Thanks' },
    ];
    const second = await ask(wireWith(), { messages, maxTokens: 1 });
    expect(second.usage.cached).toBeGreaterThanOrEqual(first.usage.input + first.usage.output - 1);
    expect(second).toMatchObject({ finish: 'length', usage: { output: 1 } });
  });

  it('continues a prefill, up to a stop string', async () => {
    const reply = await ask(wire, { text: 'Count to ten.', prefill: '1, 2, 3,', stop: [', 6', '2'] });
    expect(reply).toMatchObject({ text: '1, 2, 3, 4, 5', finish: 'stop' });
  });

  it('copies text with characters that span tokens', async () => {
    const line = 'The sign says 日本語 and 🙂 here.';
    const reply = await ask(wire, {
      text: `${line}\n`.repeat(4),
      prefill: `${line}\n${line}\nThe sign says`,
      stop: ['.'],
      maxTokens: 30,
    });
    expect(reply.text.split('\n')[2]).toBe(line.slice(0, -1));
  });

  it('samples by its seed', async () => {
    const sample = async (seed) =>
      (await ask(wire, { text: 'Invent a name.', temperature: 1.5, seed, maxTokens: 6 })).text;
    await sample(1);
    const [first, other, again] = [await sample(1), await sample(2), await sample(1)];
    expect(again).toBe(first);
    expect(other).not.toBe(first);
  });

  it('reads the spelling of a special token as text', async () => {
    const size = async (text) => (await ask(wire, { text, maxTokens: 1 })).usage.input;
    expect((await size('a<|im_end|>')) - (await size('a'))).toBeGreaterThan(3);
  });

  it('refuses a prompt that is larger than the window, and ends a reply at its edge', async () => {
    const error = await ask(wire, { text: 'word '.repeat(1100) }).catch((thrown) => thrown);
    expect(error.fault).toMatchObject({ kind: 'overflow', window: 1024 });
    expect(error.fault.promptTokens).toBeGreaterThan(1100);

    const reply = await ask(wireWith({ window: 64 }), { text: 'Count.', prefill: '1, 2, 3, 4, 5,', maxTokens: 500 });
    expect([reply.finish, reply.usage.input + reply.usage.output]).toEqual(['length', 63]);
  });

  it.each([
    ['list', undefined],
    ['Hermes', HERMES],
    ['XML', XML],
  ])('is held to the schema in the %s syntax', async (name, template) => {
    const modelPath = template
      ? await writeWithTemplate(engine.modelPath, join(folder, `${name}.gguf`), template)
      : engine.modelPath;
    // A model this small cannot be relied on to end a free string in a syntax that it was not trained on.
    const { parameters } = READ_TOOL;
    const fixedPath = {
      ...parameters,
      properties: { ...parameters.properties, path: { enum: ['src/main.js', 'README'] } },
    };
    const tools = [name === 'XML' ? { ...READ_TOOL, parameters: fixedPath } : READ_TOOL];
    const request = { text: 'Read the file src/main.js', tools, prefill: '<tool_call>', maxTokens: 90 };
    const [call] = (await ask(wireWith({ modelPath }), request)).calls;
    expect(call.name).toBe('read');
    const { limit = 0, ...required } = JSON.parse(call.arguments);
    expect(required).toEqual({ path: expect.any(String), encoding: expect.stringMatching(/^(text|hex)$/) });
    expect(Number.isInteger(limit)).toBe(true);
  });

  it('takes a call that is written without its tag, and shows none of it', async () => {
    const shown = [];
    const prefill = '{"name": "read", "arguments": {"path": "a.js", "encoding": "text"}}';
    const request = { text: 'Read a.js', tools: [READ_TOOL], prefill, stop: ['\n', ' ', ','], maxTokens: 1 };
    const reply = await ask(wire, request, ({ type, text }) => type === 'text' && shown.push(text));
    expect(reply.calls).toMatchObject([{ name: 'read', arguments: '{"path":"a.js","encoding":"text"}' }]);
    expect([reply.text, shown]).toEqual(['', []]);
  });

  it('names a file that is missing or is no model', async () => {
    const modelPath = join(folder, 'bad.gguf');
    await expect(ask(wireWith({ modelPath }), FRANCE)).rejects.toThrow(/bad\.gguf is missing/);
    writeFileSync(modelPath, '<html>Sign in</html>');
    await expect(ask(wireWith({ modelPath }), FRANCE)).rejects.toThrow('cannot be read as a GGUF model');
  });
});

it('builds grammars that admit what the schema allows, and nothing else', async () => {
  const { llama } = await loadRuntime(home, {});
  const properties = {
    text: { type: 'string' },
    all: { type: 'boolean' },
    lines: { type: 'array', items: { anyOf: [{ type: 'integer' }, { const: 'end' }] } },
    extra: { $ref: '#/$defs/anything' },
  };
  const tools = [
    { name: 'edit', description: '', parameters: { type: 'object', properties, required: ['text'] } },
    { name: 'wait', description: '', parameters: { type: 'object', properties: {} } },
  ];
  const json = (name, values) => `{"name": "${name}", "arguments": ${spacedJson(values)}}`;
  const parameter = ([key, value]) =>
    `\n<parameter=${key}>\n${typeof value === 'string' ? value : spacedJson(value)}\n</parameter>`;
  const xml = (name, values) => `<function=${name}>${Object.entries(values).map(parameter).join('')}\n</function>`;
  for (const [syntax, write] of [
    [listSyntax, (...call) => `[${json(...call)}]</tool_call>`],
    [hermesSyntax, (...call) => `\n${json(...call)}\n</tool_call>`],
    [xmlSyntax, (...call) => `\n${xml(...call)}\n</tool_call>`],
  ]) {
    const grammar = await llama.createGrammar({ grammar: syntax.grammar(tools) });
    const admits = (name, values) => grammar._testText(write(name, values));
    expect(admits('wait', {})).toBe(true);
    expect(admits('edit', { text: '' })).toBe(true);
    expect(admits('edit', { text: '"\\\n\n</p>\n</parameter\n', lines: [1, 'end'], all: true })).toBe(true);
    expect(admits('edit', { text: 'a', extra: { deep: [null, -1.5] } })).toBe(true);
    expect(admits('other', {})).toBe(false);
    expect(admits('edit', {})).toBe(false);
    expect(admits('edit', { text: 'a', all: 'yes' })).toBe(false);
    expect(admits('edit', { text: 'a', lines: [1.5] })).toBe(false);
    expect(admits('edit', { text: 'a', unknown: 1 })).toBe(false);
  }
});

describe('the host', () => {
  const endless = { text: 'Count.', prefill: '1, 2, 3, 4, 5,', maxTokens: 900 };
  const onFirstToken = (action) => {
    let texts = 0;
    // The first text is the prefill.
    return ({ type }) => type === 'text' && ++texts === 2 && action();
  };

  it('queues clients, on a socket that only its owner can open', async () => {
    const replies = await Promise.all([ask(wire, FRANCE), ask(wireWith(), { text: 'What is the capital of Italy?' })]);
    expect(replies.map(({ text }) => /Paris|Rome/.exec(text)?.[0])).toEqual(['Paris', 'Rome']);
    for (const path of ['run', 'run/engine.sock']) expect(statSync(join(home, path)).mode & 0o077).toBe(0);
  });

  it('drops a cancelled job and stays warm', async () => {
    const pid = hostPid(home);
    const interrupt = new AbortController();
    const cancelled = ask(
      wire,
      endless,
      onFirstToken(() => interrupt.abort(new Error('Ctrl-C'))),
      interrupt.signal,
    );
    await expect(cancelled).rejects.toThrow('Ctrl-C');
    // Had it counted on, all these numbers would be in its state.
    const prefill = Array.from({ length: 60 }, (_, index) => `${index + 1},`).join(' ');
    const { usage } = await ask(wire, { ...endless, prefill, maxTokens: 1 });
    expect(usage.cached).toBeLessThan(usage.input - 1);
    expect(hostPid(home)).toBe(pid);
  });

  it('is named when it freezes or dies, and is then replaced', async () => {
    const pid = hostPid(home);
    process.kill(pid, 'SIGSTOP');
    await expect(ask(wireWith({ patience: 1 }), FRANCE).finally(() => process.kill(pid, 'SIGCONT'))).rejects.toThrow(
      `kill -9 ${pid}`,
    );
    const killed = ask(
      wire,
      endless,
      onFirstToken(() => process.kill(pid, 'SIGKILL')),
    );
    await expect(killed).rejects.toMatchObject({
      message: expect.stringContaining(`(${pid})`),
      fault: { kind: 'transient' },
    });
    const replies = await Promise.all([ask(wire, FRANCE), ask(wireWith(), FRANCE)]);
    for (const { text } of replies) expect(text).toContain('Paris');
  });

  it('gives way to another build, which restores the prompt from disk', async () => {
    const before = await ask(wire, { ...FRANCE, system: RULES });
    const pid = hostPid(home);
    appendFileSync(engine.hostScript, '\n// another build\n');
    const after = await ask(wire, { ...FRANCE, system: RULES });
    expect(hostPid(home)).not.toBe(pid);
    expect(after).toMatchObject({ text: before.text, usage: { cached: before.usage.input - 1 } });
  });

  it('exits when idle, and does without saved states that are damaged', async () => {
    await ask(wireWith({ env: { BUGBUSTER_ENGINE_IDLE: '0.5' } }), { ...FRANCE, system: RULES });
    await eventually(() => !existsSync(join(home, 'run', 'engine.pid')));
    for (const path of savedStates()) truncateSync(path, 20_000);
    const reply = await ask(wire, { ...FRANCE, system: RULES });
    expect(reply.usage.cached).toBe(0);
    expect(reply.text).toContain('Paris');
  });

  it('keeps its saved states within their budget', async () => {
    await engine.forgetPrompts(home, never);
    const small = wireWith({ env: { BUGBUSTER_ENGINE_CACHE_MB: '8' } });
    for (const name of ['Ann', 'Bob', 'Cy']) await ask(small, { ...FRANCE, system: `${name}. ${RULES}`, maxTokens: 1 });
    const sizes = savedStates().map((path) => statSync(path).size);
    expect(sizes).toHaveLength(2);
    expect(sizes[0] + sizes[1]).toBeLessThanOrEqual(8 * 2 ** 20);
  });

  it('reuses the state of a hybrid model at exact prefixes only, to the same effect', async () => {
    const hybrid = wireWith({ modelPath: await writeHybridModel(engine.modelPath, join(folder, 'hybrid.gguf')) });
    const request = { ...FRANCE, system: RULES, maxTokens: 4 };
    const fresh = await ask(hybrid, request);
    expect(await ask(hybrid, request)).toMatchObject({ text: fresh.text, usage: { cached: fresh.usage.input - 1 } });

    // This shares more than the system prompt with the first request, but the state can only go back to there.
    const other = { ...request, text: 'What is the capital of Italy?' };
    const fromMemory = await ask(hybrid, other);
    const head = fromMemory.usage.cached;
    expect(head).toBeGreaterThan(100);
    expect(fromMemory.usage.input - head).toBeGreaterThan(10);
    await engine.stopEngine(home, never);
    expect(await ask(hybrid, request)).toMatchObject({ text: fresh.text, usage: { cached: head } });
  });

  it('exits when its home is deleted', async () => {
    const pid = hostPid(home);
    rmSync(home, { recursive: true });
    await eventually(() => !isRunning(pid));
    expect(existsSync(home)).toBe(false);
  });
});
