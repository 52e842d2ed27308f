import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { findProgram } from '../../src/base/find-program.ts';
import { detectLocalServers } from '../../src/models/providers.ts';
import { realEngine } from '../embedded/real-engine.ts';
import { never, temporaryHome } from '../embedded/temporary-home.ts';
import { createWorld, until, writeFiles } from '../support/world.ts';
import { wireTo } from '../wires/mock-server.ts';

const WINDOW = 2048;
// Threads spin while they wait for each other, so one that has no core of its own stalls them all.
const THREADS = Math.max(1, Math.floor(availableParallelism() / 2));
const { modelPath, remove } = await realEngine('smollm2-1.7b');
afterAll(remove);

// The model's own template has no place for tools. These give it the ones that it was trained with.
const INTRO = 'You have access to the following tools:';
const HOW =
  'To call a tool, answer only with:\n<tool_call>\n{"name": "tool_name", "arguments": {"argument1": "value1"}}\n</tool_call>';
const GO_TEMPLATE = `<|im_start|>system
{{ .System }}{{ if .Tools }}
${INTRO}
<tools>{{ range .Tools }}{{ .Function }}
{{ end }}</tools>
${HOW}{{ end }}<|im_end|>
{{ range $i, $_ := .Messages }}{{ $last := eq (len (slice $.Messages $i)) 1 }}{{ if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}{{ if not $last }}<|im_end|>
{{ end }}{{ else if ne .Role "system" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ if $last }}<|im_start|>assistant
{{ end }}{{ end }}{{ end }}`;
const JINJA_TEMPLATE = `{% for message in messages %}{{ '<|im_start|>' + ('user' if message.role == 'tool' else message.role) + '\\n' + (message.content or '') }}
{%- if loop.first and tools %}{{ '\\n${INTRO}\\n<tools>' }}{% for tool in tools %}{{ (tool.function | tojson) + '\\n' }}{% endfor %}{{ '</tools>\\n${HOW}' }}{% endif %}
{%- for call in message.tool_calls or [] %}{{ '<tool_call>\\n{"name": "' + call.function.name + '", "arguments": ' + (call.function.arguments | tojson) + '}\\n</tool_call>' }}{% endfor %}
{{- '<|im_end|>\\n' }}{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}`;

/** A program from PATH, or else from conda-forge. */
function program(name, spec) {
  const prefix = join(import.meta.dirname, '../../node_modules/.cache/bugbuster-test', name);
  const path = findProgram(name, process.env) ?? join(prefix, 'bin', name);
  if (!existsSync(path)) execFileSync('micromamba', ['create', '-q', '-y', '-p', prefix, '-c', 'conda-forge', spec]);
  return path;
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function serve(path, args, env, readyAt) {
  const child = spawn(path, args, { env, stdio: 'ignore' });
  const exited = once(child, 'exit');
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  await until(async () => {
    if (child.exitCode !== null || child.signalCode) throw new Error(`${path} ended before it was ready`);
    return (await fetch(readyAt).catch(() => undefined))?.ok;
  });
}

const SERVERS = {
  async ollama(withTools) {
    const ollama = program('ollama', 'ollama=0.17.*=cpu*');
    const origin = `http://127.0.0.1:${await freePort()}`;
    const env = { HOME: temporaryHome(), OLLAMA_HOST: origin, OLLAMA_NO_CLOUD: '1' };
    await serve(ollama, ['serve'], env, `${origin}/api/tags`);
    const template = withTools ? `TEMPLATE """${GO_TEMPLATE}"""\n` : '';
    writeFiles(env.HOME, { Modelfile: `FROM ${modelPath}\nPARAMETER num_thread ${THREADS}\n${template}` });
    execFileSync(ollama, ['create', 'small', '-f', join(env.HOME, 'Modelfile')], { env, stdio: 'ignore' });
    return { origin, entry: { type: 'ollama', base_url: origin, model: 'small', context_window: WINDOW } };
  },
  async llama_server(withTools) {
    const port = await freePort();
    const origin = `http://127.0.0.1:${port}`;
    const args = ['-m', modelPath, '--host', '127.0.0.1', '--port', port, '-c', WINDOW, '-np', 1, '-t', THREADS];
    if (withTools) args.push('--jinja', '--chat-template', JINJA_TEMPLATE);
    await serve(
      program('llama-server', 'llama.cpp=*=cpu*'),
      args.map(String),
      { HOME: temporaryHome() },
      `${origin}/health`,
    );
    return {
      origin,
      entry: { type: 'openai_compat', base_url: `${origin}/v1`, model: 'small', context_window: undefined },
    };
  },
};

describe.each(Object.keys(SERVERS))('a real %s', (name) => {
  it.each([
    ["the server's tool calls", true],
    ['calls as text', false],
  ])('has a real model read a file, with %s', async (_, withTools) => {
    const server = await SERVERS[name](withTools);
    const found = await detectLocalServers({
      env: {},
      untrusted: [],
      signal: never,
      addresses: { [name]: server.origin },
    });
    expect(found).toMatchObject([{ name, models: [{ tools: withTools }] }]);

    const provider = { ...server.entry, temperature: 0, max_output_tokens: 40 };
    const world = await createWorld({
      files: { 'notes.txt': 'Buy milk.\n' },
      config: { provider, agent: { max_steps: 2 } },
    });
    const { finished, events } = await world.exec([], { prompt: 'Call the read tool with the path notes.txt.' });
    const replies = events.filter(({ type }) => type === 'model.replied');
    console.log(name, JSON.stringify(replies.map(({ text, calls, usage }) => ({ text, calls, usage }))));
    expect(finished[0]).toMatchObject({ name: 'read', output: expect.stringContaining('Buy milk.') });
    expect(replies).toHaveLength(2);
  });

  it('describes its model, goes on from a prefill, and refuses a prompt that is too long', async () => {
    const wire = await wireTo(await SERVERS[name](true));
    expect(await wire.describe()).toEqual({ window: WINDOW, tools: 'weak', images: false, continues: true });
    const count = { messages: [{ role: 'user', text: 'Count to ten.' }], tools: [], temperature: 0, maxTokens: 3 };
    expect((await wire.ask({ ...count, prefill: 'One, two, three,' })).text).toMatch(/^One, two, three, four/);
    const tooLong = () => wire.fault({ messages: [{ role: 'user', text: 'word '.repeat(2 * WINDOW) }] });
    const first = await tooLong();
    // llama-server closes its connection after a stream. Where the next request gets there first, the gate sends it again.
    const { fault } = first.fault.retryAfterMs === 0 ? await tooLong() : first;
    expect(fault.kind).toBe('overflow');
  });
});
