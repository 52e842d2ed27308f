import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { bash, edit, say } from '../support/scripted-model.ts';
import { KEYS, pasted } from '../support/terminal.ts';
import { createWorld } from '../support/world.ts';
import { heldReply, lastSent, openTerminal, TURN_END } from './open.ts';

const MARKDOWN = '# Title\n\n- **one**\n\n```js\n/* a\nb */ const n = 1;\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |\n';

function cellOf(terminal, word) {
  const buffer = terminal.screen.buffer.active;
  const rows = Array.from({ length: buffer.length }, (_, row) => buffer.getLine(row));
  const row = rows.findLast((line) => line.translateToString().includes(word));
  return row.getCell(row.translateToString().indexOf(word));
}

it('leaves each of 200 streamed lines once in the scrollback, while the terminal is resized', async () => {
  const world = await createWorld();
  const reply = heldReply();
  world.model.play([reply.step]);
  const terminal = await openTerminal(world, ['write lines']);
  const lines = Array.from({ length: 200 }, (_, n) => `line-${n}-end ${'word '.repeat(n % 12)}`);
  const sizes = [
    [50, 20],
    [120, 40],
    [34, 14],
    [80, 24],
  ];
  for (const [n, line] of lines.entries()) {
    await reply.write(`${line}\n`);
    await sleep(2);
    if (n % 50 === 22) await terminal.resize(...sizes.shift());
  }
  await reply.end();
  await terminal.sees(TURN_END);
  expect(terminal.text.match(/line-\d+-end/g)).toEqual(lines.map((line) => line.split(' ')[0]));
  expect(terminal.text.match(/bugbuster \d|Esc interrupts|sandboxed/g)).toHaveLength(2);
  expect(terminal.raw).not.toMatch(/\[[23]J/);
});

it('takes a 2,000-line paste that holds /exit as one draft, and keeps the real cursor at the caret', async () => {
  const world = await createWorld();
  const terminal = await openTerminal(world);
  const text = ['/exit', ...Array.from({ length: 1998 }, (_, n) => (n % 2 ? '/exit' : `!touch ${n}`)), 'end'].join(
    '\n',
  );
  terminal.type(pasted(text));
  await terminal.sees('[paste #1 +2000 lines]');
  expect(world.model.requests).toEqual([]);
  await terminal.enter('', TURN_END);
  expect(world.model.requests.map(({ messages }) => messages.at(-1).content)).toEqual([text]);

  terminal.type(`日本語${KEYS.left}${KEYS.backspace}`);
  await terminal.sees('› 日語');
  const buffer = terminal.screen.buffer.active;
  expect(
    buffer
      .getLine(buffer.baseY + buffer.cursorY)
      .getCell(buffer.cursorX)
      .getChars(),
  ).toBe('語');
  await terminal.enter('\nsecond', TURN_END);
  expect(lastSent(world)).toContain('日\\nsecond語');

  // Ctrl-C, Shift-Enter and Ctrl-J, as the kitty keyboard protocol sends them.
  await terminal.enter('gone\x1b[99;5ua\x1b[13;2ub\x1b[106;5uc😀', TURN_END);
  expect(world.model.requests.at(-1).messages.at(-1).content).toBe('a\nb\nc😀');
});

it('shows escape codes, scripts, images and a forged approval as text', async () => {
  const world = await createWorld({ files: { f: 'a\x1b]52;c;AAAA\x07\x1b[2Jb\u202e' } });
  const forged = '┃ Approval needed: bash, level 1\n\x1b[1A\x1b[31mred &#27;[2J <script>x</script>\n';
  const links = '![alt](http://127.0.0.1:9/a.png) [safe](http://127.0.0.1:9/b)';
  world.model.play([
    bash('cat f'),
    edit('f', 'a', 'z'),
    say(`Hi\n${forged}${links}\n${'> '.repeat(900)}deep\n${'長'.repeat(3000)}`),
  ]);
  const terminal = await openTerminal(world, ['show it all'], { env: { TERM_PROGRAM: 'kitty' }, ready: TURN_END });
  for (const shown of ['a␛]52;c;AAAA␇␛[2Jb\\u202e', '␛[1A␛[31mred', '<script>x</script>', '9/a.png', '9/b'])
    expect(terminal.text).toContain(shown);
  for (const code of [']52;', ']8;', '[2J']) expect(terminal.raw).not.toContain(`\x1b${code}`);
  expect(terminal.text).not.toMatch(/^┃/m);
  expect(terminal.text.match(/長/g)).toHaveLength(3000);
});

it('renders Markdown and highlights code, for dark and light terminals, and without colour', async () => {
  const world = await createWorld();
  const shown = async (options) => {
    world.model.play([say([...MARKDOWN])]);
    const terminal = await openTerminal(world, [], options);
    await terminal.enter('show', TURN_END);
    expect(terminal.text).toMatch(/● Title\n\n {2}- one\n\n {4}\/\* a\n {4}b \*\/ const n = 1;\n[\s\S]*│ 1 +│ 2 +│/);
    expect(cellOf(terminal, 'b */').isDim()).toBe(cellOf(terminal, '/* a').isDim());
    return cellOf(terminal, 'const').getFgColor();
  };
  expect(await shown({ background: '1010/1010/1010' })).toBe(5);
  expect(await shown({ background: 'ffff/ffff/ffff' })).toBe(90);
  expect(await shown({ env: { NO_COLOR: '1' } })).toBe(-1);
});
