import { Readable, Writable } from 'node:stream';
import { pathToFileURL } from 'node:url';
import * as acp from '@agentclientprotocol/sdk';
import { expect, it } from 'vitest';
import { NoImages } from '../../src/clients/acp/no-images.ts';
import { toyWorld } from '../mcp/toy.ts';
import { bash, call, calls, edit, read, say, write } from '../support/scripted-model.ts';
import { createWorld, until, writeFiles } from '../support/world.ts';

const SECRET = ['made', 'up', 'f81c0d77'].join('-');
const choose = (optionId) => () => ({ outcome: { outcome: 'selected', optionId } });

/** The official client, connected to the built binary. */
async function editorIn(world, { permit = choose('no'), type } = {}) {
  const run = world.start(['acp'], { stdin: 'pipe', cwd: world.base });
  const editor = { run, updates: [], asked: [], others: [] };
  const bytes = Readable.toWeb(run.child.stdout).pipeThrough(new TextEncoderStream());
  const { agent } = acp
    .client({ name: 'test' })
    .onNotification('session/update', ({ params }) => void editor.updates.push(params.update))
    .onRequest('session/request_permission', ({ params }) => editor.asked.push(params) && permit())
    .onRequest('elicitation/create', () => ({ action: 'accept', content: { typed: type() } }))
    .onRequest('*', ({ method }) => editor.others.push(method))
    .connect(acp.ndJsonStream(Writable.toWeb(run.child.stdin), bytes));
  const clientCapabilities = {
    fs: { readTextFile: true, writeTextFile: true },
    terminal: true,
    elicitation: type && { form: {} },
  };
  await agent.request('initialize', { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities });
  const of = (kind) => editor.updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  return Object.assign(editor, {
    agent,
    of,
    said: () =>
      of('agent_message_chunk')
        .map(({ content }) => content.text)
        .join(''),
    async open(mcpServers = []) {
      editor.sessionId = (await agent.request('session/new', { cwd: world.project, mcpServers })).sessionId;
      return editor;
    },
    async prompt(text, steps, ...blocks) {
      world.model.play(steps);
      const prompt = [{ type: 'text', text }, ...blocks];
      return (await agent.request('session/prompt', { sessionId: editor.sessionId, prompt })).stopReason;
    },
    quit: () => run.child.stdin.end() && run.done,
  });
}

const opened = async (world, options) => (await editorIn(world, options)).open();

it('does a whole task with an approval, and loads it in a later process', async () => {
  const world = await createWorld({ files: { 'a é.txt': 'one\ntwo\n' } });
  const editor = await opened(world, { permit: choose('once') });
  const steps = [read('a é.txt'), edit('a é.txt', 'two', '2'), write('.envrc', 'x\n'), say(['All ', 'done.'])];
  expect(await editor.prompt('Change it.', steps)).toBe('end_turn');
  expect([world.read('a é.txt'), world.read('.envrc'), editor.others]).toEqual(['one\n2\n', 'x\n', []]);
  expect(editor.said()).toBe('*scripted: scripted (device)*\n\nAll done.\n\n');
  const diff = { type: 'diff', path: world.path('a é.txt'), oldText: 'one\ntwo\n', newText: 'one\n2\n' };
  expect(editor.of('tool_call_update').flatMap(({ content = [] }) => content)).toContainEqual(diff);
  const [{ toolCall, options }] = editor.asked;
  expect(editor.of('tool_call').map(({ kind }) => kind)).toEqual(['read', 'edit', 'edit']);
  expect(toolCall).toMatchObject({
    toolCallId: editor.of('tool_call')[2].toolCallId,
    content: [{ content: { text: expect.stringContaining('Level 2') } }, { oldText: null, newText: 'x\n' }],
  });
  expect(options.map(({ optionId }) => optionId)).toEqual(['once', 'conversation', 'project', 'no']);
  expect((await editor.quit()).code).toBe(0);

  const later = await editorIn(world);
  const { sessions } = await later.agent.request('session/list', { cwd: world.project });
  expect(sessions).toMatchObject([{ sessionId: editor.sessionId, title: 'Change it.' }]);
  later.sessionId = editor.sessionId;
  await later.agent.request('session/load', { sessionId: editor.sessionId, cwd: world.project, mcpServers: [] });
  expect([later.of('user_message_chunk')[0].content.text, later.said(), later.asked]).toEqual([
    'Change it.',
    'All done.\n\n',
    [],
  ]);
  await later.prompt('/undo', []);
  expect([world.read('a é.txt'), world.exists('.envrc')]).toEqual(['one\ntwo\n', false]);
  await later.prompt('Again.', []);
  expect(world.model.requests[0].messages[1].content).toBe('Change it.');
});

it('takes anything but an offered yes as a no', async () => {
  const world = await createWorld();
  const answers = [
    choose('no'),
    choose('always'),
    () => ({ outcome: { outcome: 'cancelled' } }),
    () => Promise.reject(new Error('Broken.')),
  ];
  const editor = await opened(world, { permit: () => answers.shift()() });
  await editor.prompt('Go.', [calls(...['a', 'b', 'c', 'd'].map((text) => write('.envrc', text)))]);
  expect([editor.asked.length, world.exists('.envrc')]).toEqual([4, false]);
});

it('allows level 3 only with the typed words, and says why where the editor cannot ask for them', async () => {
  const files = { '.gitignore': 'big\n', big: 'x'.repeat(5000) };
  const world = await createWorld({ git: true, files, config: { undo: { copy_budget: 100 } } });
  const plain = await opened(world, { permit: choose('once') });
  await plain.prompt('Go.', [bash('echo y > big')]);
  expect([plain.asked, plain.said()]).toEqual([[], expect.stringContaining('needs typed words')]);
  await plain.quit();
  const words = ['yes', 'cannot be undone'];
  const typing = await opened(world, { type: () => words.shift() });
  await typing.prompt('Go.', [bash('echo y > big')]);
  expect(world.read('big')).toBe(files.big);
  await typing.prompt('Go.', [bash('echo y > big')]);
  expect(world.read('big')).toBe('y\n');
});

it('cancels a command and a question, and goes on', async () => {
  const world = await createWorld();
  const editor = await opened(world, { permit: () => new Promise(() => {}) });
  const cancelled = async (step, ready) => {
    const ended = editor.prompt('Go.', [step]);
    await until(ready);
    await editor.agent.notify('session/cancel', { sessionId: editor.sessionId });
    return ended;
  };
  const live = () => JSON.stringify(editor.of('tool_call_update')).includes('42');
  expect(await cancelled(bash('echo $((6 * 7)); sleep 60'), live)).toBe('cancelled');
  expect(await cancelled(write('.envrc', 'x'), () => editor.asked.length > 0)).toBe('cancelled');
  expect([await editor.prompt('Go.', []), world.exists('.envrc')]).toEqual(['end_turn', false]);
});

it('is refused a secret, by link or with its text, and that is in the log', async () => {
  const world = await createWorld({ files: { '.env': `API_TOKEN=${SECRET}\nPORT=3141\n`, a: `first ${SECRET}\n` } });
  const editor = await opened(world);
  const uri = (name) => pathToFileURL(world.path(name)).href;
  await editor.prompt(
    'Look at',
    [],
    { type: 'resource_link', name: '.env', uri: uri('.env') },
    { type: 'resource', resource: { uri: `${uri('.env')}#L1:2`, text: world.read('.env') } },
    { type: 'resource_link', name: 'a', uri: uri('a') },
    { type: 'resource', resource: { uri: uri('a'), text: 'unsaved' } },
  );
  const sent = JSON.stringify(world.model.requests);
  expect(sent).toMatch(/first \[REDACTED\].*unsaved/);
  expect(sent + editor.run.stdout).not.toMatch(new RegExp(`${SECRET}|PORT=3141`));
  const reads = (await world.audit()).filter(({ name }) => name === 'read');
  expect(reads.map(({ result }) => result)).toEqual(['refused', 'refused', 'started', 'ok', 'started', 'ok']);
});

it("offers the user's commands and a mode that only reads", async () => {
  const world = await createWorld();
  writeFiles(world.home, { 'commands/greet.md': '---\ndescription: Say hello\n---\nGreet $1.' });
  const editor = await opened(world);
  await until(() => editor.of('available_commands_update').length > 0);
  expect(editor.of('available_commands_update')[0].availableCommands.at(-1)).toMatchObject({
    name: 'greet',
    description: 'Say hello',
  });
  await editor.agent.request('session/set_mode', { sessionId: editor.sessionId, modeId: 'plan' });
  await editor.prompt('/greet Ada', [write('a', 'x')]);
  expect([world.model.requests[0].messages[1].content, world.exists('a')]).toEqual(['Greet Ada.', false]);
});

it("uses an editor's MCP server only after a yes, and says which it does not use", async () => {
  const world = await toyWorld({ entry: { enabled: false } });
  const answers = [choose('once'), choose('no'), choose('once')];
  const editor = await editorIn(world, { permit: () => answers.shift()() });
  await editor.open(['wanted', 'unwanted', 'toy'].map((name) => ({ name, ...world.toy, env: [] })));
  await editor.prompt('Go.', [call('wanted__echo', { text: 'hi' }), call('unwanted__echo', { text: 'hi' })]);
  const results = world.model.requests.at(-1).messages.filter(({ role }) => role === 'tool');
  expect(results.map(({ content }) => content)).toEqual([
    expect.stringContaining('echo got'),
    expect.stringContaining('no tool'),
  ]);
  expect(editor.said()).toMatch(/unwanted is not used: it was not allowed.*toy is not used/s);
  expect((await world.audit()).filter(({ name }) => name === 'service')).toHaveLength(1);
});

it('shows the verdict of /fix', async () => {
  const files = {
    'package.json': '{"scripts":{"test":"node --test"}}',
    'a.test.js': "require('node:test')('a', () => {});",
  };
  const editor = await opened(await createWorld({ files }));
  expect([await editor.prompt('/fix', []), editor.said()]).toEqual([
    'end_turn',
    expect.stringContaining('nothing_to_fix'),
  ]);
});

it('opens no project whose configuration is not trusted, and says what to type', async () => {
  const world = await createWorld({ files: { 'bugbuster.yaml': 'security: {allow_network: true}' } });
  await expect(opened(world)).rejects.toThrow('bugbuster trust');
});

it.each([
  ['![a](u) <img src=u>', '!|[a](u) <im|g src=u>'],
  ['```rust\nvec![1]\n```\n![a](u)', '```rust\nvec![1]\n```\n!|[a](u)'],
  ['~~~\n```\n~~~\n![a](u)', '~~~\n```\n~~~\n!|[a](u)'],
  ['````\n```\n````\n![a](u)', '````\n```\n````\n!|[a](u)'],
])('shows the images in %j as text, however it is split', (text, shown) => {
  const filter = new NoImages();
  expect([...text].map((character) => filter.push(character)).join('')).toBe(shown.replaceAll('|', '\u200b'));
});
