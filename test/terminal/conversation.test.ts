import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { bash, call, edit, read, say, write } from '../support/scripted-model.ts';
import { KEYS } from '../support/terminal.ts';
import { createWorld } from '../support/world.ts';
import { heldReply, lastSent, openTerminal, TURN_END } from './open.ts';

it('goes through a task, an approval, an interrupt, an undo and a resume', async () => {
  const world = await createWorld({ files: { 'a.js': 'const a = 1;\n' } });
  world.model.play([read('a.js'), edit('a.js', '1', '2'), write('.envrc', 'use node\n'), say('It is **two** now.')]);
  const terminal = await openTerminal(world, ['make', 'it two']);
  await terminal.sees('Yes, once');
  expect(terminal.text).toMatch(/› make it two\n[\s\S]*-const a = 1;\n.*\+const a = 2;/);
  expect(terminal.text).toMatch(/┃ Approval needed: write, level 2[\s\S]*\+use node\n┃ This call can change \.envrc/);
  await terminal.enter('y', `Changed .envrc, a.js. ${TURN_END}`);
  expect(terminal.text).toContain('● It is two now.');
  expect(terminal.text).toMatch(/scripted · on this device · sandboxed · \d+% of 200k/);

  world.model.play([bash('echo started; sleep 60')]);
  await terminal.enter('wait', '│ started');
  terminal.type(KEYS.esc);
  await terminal.sees('✗ Interrupted.');
  await terminal.enter('/diff', '│ a.js');
  await terminal.enter('/undo', 'Undid: make it two');
  expect([world.read('a.js'), world.exists('.envrc')]).toEqual(['const a = 1;\n', false]);
  await terminal.enter('/redo', 'Redid: make it two');
  terminal.type('/exit\r');
  expect(await terminal.ended).toEqual({ code: 0, restored: true });
  expect(terminal.text).toMatch(/Resume with: bugbuster --session \S+$/);

  const resumed = await openTerminal(world, ['--continue']);
  expect(resumed.text).toContain('● It is two now.');
  resumed.type(KEYS.up + KEYS.up);
  await resumed.sees('› make it two', 2);
  await resumed.enter(' again', TURN_END);
  expect(lastSent(world)).toMatch(/It is \*\*two\*\* now.*make it two again/);
  expect(existsSync(join(world.userHome, '.pi'))).toBe(false);
});

it('steers the next step, folds reasoning, asks the user, and asks for guidance in a loop', async () => {
  const world = await createWorld({ files: { a: 'x' } });
  const reply = heldReply();
  world.model.play([reply.step, call('ask_user', { question: 'Which colour?', options: ['Red', 'Blue'] })]);
  const terminal = await openTerminal(world, ['go on then']);
  await reply.write('Let me see about that.\n', 'reasoning_content');
  await reply.write('Looking into it.');
  await terminal.sees('Reasoned for 5 words');
  expect(terminal.text).not.toContain('Let me see');
  terminal.type('\x0f');
  await terminal.sees('│ Let me see about that.');
  await terminal.enter('use tabs', /^ {2}› use tabs/m);
  await reply.end();
  await terminal.sees('2  Blue');
  await terminal.enter(KEYS.up, TURN_END);
  expect(lastSent(world)).toMatch(/use tabs.*The user says: Blue/);

  world.model.play(Array(9).fill(read('a')));
  await terminal.enter('circle', 'Type your guidance.');
});

it('attaches files and images, completes names but no secret, and runs !commands in the sandbox', async () => {
  const png = Buffer.from('89504e470d0a1a0a0000000d', 'hex');
  const files = { 'src/envoy.js': 'the envoy speaks', '.env': `KEY=${'s3cr3t'.repeat(3)}`, 'my shot.png': png };
  const world = await createWorld({ files });
  const terminal = await openTerminal(world);
  terminal.type('see @env');
  await terminal.sees('src/envoy.js');
  expect(terminal.text).not.toContain('.env');
  await terminal.enter(`${KEYS.tab}and @.env and ./my\\ shot.png`, TURN_END);
  expect(lastSent(world)).toMatch(/data:image\/png.*the envoy speaks.*is a secret or private file/);
  await terminal.enter('!cat .env; echo $((6 * 7)) | tee made', 'Changed made.');
  await terminal.enter('and now?', TURN_END);
  expect(lastSent(world)).toMatch(/The user ran bash.*42/);
  expect(lastSent(world) + terminal.raw).not.toContain('s3cr3t');
});

it('plans without changing anything, rewinds, and changes model and conversation', async () => {
  const world = await createWorld();
  const terminal = await openTerminal(world);
  world.model.play([write('early', 'x'), say('1. Write it.'), write('late', 'x')]);
  await terminal.enter('/plan add a file', 'Carry out this plan?');
  await terminal.enter('y', 'Changed late.');
  expect(world.exists('early')).toBe(false);
  await terminal.enter('/context', 'Nothing else is sent.');
  expect(terminal.text).toContain('You are bugbuster');
  await terminal.enter('/rewind', 'Go back to just before which turn?');
  await terminal.enter('2', 'back to before turn 2');
  expect(world.exists('late')).toBe(false);
  await terminal.sees('› Carry out the plan.', 2);
  terminal.type('\x03');

  await terminal.enter('/udno', 'Did you mean /undo?');
  await terminal.enter('/help', 'unfold or fold reasoning');
  await terminal.enter('/compact', /About \d+ tokens of 200000/);
  await terminal.enter('/audit', 'Nothing has left this machine in this conversation.');
  await terminal.enter('/model other', 'Now using other from scripted (device).');
  await terminal.enter('/clear', 'This is a new conversation.');
  await terminal.enter('/init', TURN_END);
  expect(world.model.requests.at(-1)).toMatchObject({ model: 'other', messages: [{}, { content: /AGENTS\.md/ }] });
  await terminal.enter('/sessions add a', 'Resume which conversation?');
  await terminal.enter('1', 'Resumed conversation');
  await terminal.enter('/fix', /Error: .*test/);
});
