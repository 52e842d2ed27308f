import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PseudoTerminal } from '../support/terminal.ts';
import { BIN, createWorld, writeFiles } from '../support/world.ts';

const KEY = ['made', 'up', 'key', 'of', 'theirs', '77'].join('-');
const said = (type, content) => `${JSON.stringify({ type, data: { content } })}\n`;

async function withTheirData() {
  const world = await createWorld({ config: { tools: { notes: true } } });
  writeFiles(world.userHome, {
    '.hermes/.env': `ANTHROPIC_API_KEY=${KEY}\nOPENAI_API_KEY=${KEY}2\nOPENAI_BASE_URL=http://gateway.example\n`,
    '.hermes/memories/MEMORY.md': `Indent with tabs.\n§\nThe key is ${KEY}\n§\n${'long '.repeat(200)}`,
    '.copilot/session-state/a/workspace.yaml': `cwd: ${world.project}\n`,
    '.copilot/session-state/a/events.jsonl': `${said('user.message', 'Why?')}torn\n${said('assistant.message', 'Because.')}`,
    '.copilot/session-state/b/workspace.yaml': 'cwd: /elsewhere\n',
    '.copilot/session-state/b/events.jsonl': said('user.message', 'Another project'),
  });
  return world;
}

async function answer(world, answers) {
  const terminal = new PseudoTerminal([process.execPath, BIN, 'runtimes', 'import'], {
    cwd: world.project,
    env: world.env,
  });
  onTestFinished(() => terminal.close());
  for (const [index, words] of answers.entries()) {
    await terminal.sees('Import these?', index + 1);
    terminal.type(`${words}\r`);
  }
  return { code: (await terminal.ended).code, text: terminal.text };
}

const stages = async (world, result) =>
  (await world.audit()).filter((row) => row.result === result).map(({ name }) => name);

test('without a terminal it imports nothing, and says what never can be', async () => {
  const world = await withTheirData();
  const { code, stdout } = await world.run(['runtimes', 'import'], { input: 'y\ny\ny\n' });
  expect(code).toBe(4);
  expect(stdout).toMatch(/the key for anthropic.*cannot be carried over.*grants.*schedules.*node lists/s);
  expect(stdout).not.toMatch(new RegExp(`${KEY}|the key for openai`));
  expect(await stages(world, 'declined')).toEqual(['import-keys', 'import-notes', 'import-conversations']);
  expect(existsSync(join(world.home, 'notes'))).toBe(false);
});

test('each kind takes its own yes, Enter is a no, and nothing comes twice', async () => {
  const world = await withTheirData();
  expect((await answer(world, ['', 'y', ''])).text).toContain('hermes notes: 2 imported. 1 stay behind');
  expect(await stages(world, 'verified')).toEqual(['import-notes']);
  const { code, text } = await answer(world, ['n', 'y']);
  expect([code, text]).toEqual([0, expect.stringContaining('copilot conversations: 1 imported')]);
  expect((await answer(world, [''])).text).toContain('copilot conversations: nothing to import');

  const sent = JSON.stringify((await world.exec([], { args: ['--continue'] })).requests);
  expect(sent).toMatch(/Indent with tabs.*The key is \[REDACTED\].*Why\?.*Because\./);
  expect(sent).not.toContain('Another project');
});

test('a damaged file fails that kind alone, and is not quoted', async () => {
  const world = await createWorld();
  writeFiles(world.userHome, { '.local/share/opencode/auth.json': KEY });
  const { code, stdout } = await world.run(['runtimes', 'import', 'opencode']);
  expect([code, stdout]).toEqual([1, expect.stringMatching(/keys: failed.*not valid JSON.*notes: nothing/s)]);
  expect(stdout).not.toContain('made-up');
});
