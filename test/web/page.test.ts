import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { QUIET_MS } from '../../src/clients/terminal/view.ts';
import { buggyProject, MEND, SOURCE } from '../fix/project.ts';
import { createMachine } from '../setup/machine.ts';
import { bash, calls, say, write } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';
import { heldReply, openTerminal } from '../terminal/open.ts';
import { launchBrowser, openPage } from './browser.ts';
import { serve } from './served.ts';

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
}, 60_000);
afterAll(() => browser?.close());

test('runs a fix to its verdict, shows its diff and summary, and undoes it', async () => {
  const world = await buggyProject();
  world.model.play([{ ...MEND, text: 'The sign was wrong.' }]);
  const page = await openPage(browser, (await serve(world)).url, {
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  await page.locator('textarea:focus').waitFor();
  await page.getByRole('radio', { name: 'Fix' }).check();
  expect(page.url()).not.toContain('token');
  await page.press('Run fix');
  await page.locator('.verdict').getByText('Fixed', { exact: true }).waitFor();
  expect(new Set(await page.locator('.phase strong').allTextContents())).toEqual(
    new Set(['reproduce', 'plan', 'edit', 'verify']),
  );
  expect(await page.locator('.byline').first().textContent()).toBe('scriptedon this device');

  await page.getByRole('link', { name: 'Review the changes' }).click();
  expect(await page.locator('.split ins.code').textContent()).toBe('  return a + b;');
  expect(await page.locator('.split ins.code [data-kind=keyword]').textContent()).toBe('return');
  await page.press('Copy as Markdown');
  await page.sees('Copied');
  expect(await page.evaluate('navigator.clipboard.readText()')).toMatch(/^## Fixed\n/);
  await page.press('Undo this turn');
  await page.sees('No changes stand');
  expect(world.read('src/math.js')).toBe(SOURCE);
});

test('an approval shows in the terminal and the page, and either can answer it', async () => {
  const world = await createWorld({ config: { agent: { permission_mode: 'ask' } } });
  const terminal = await openTerminal(world);
  terminal.type('/web\r');
  await terminal.sees('#token=');
  const page = await openPage(browser, /http:\S+/.exec(terminal.text)[0]);
  world.model.play([write('a.txt', 'from the page\n'), write('b.txt', 'from the terminal\n'), say('Both written.')]);
  await page.say('Write two files.');
  const card = page.getByRole('region', { name: 'Approval needed' });
  await Promise.all([terminal.sees('Allow this write call'), card.getByText('from the page').waitFor()]);
  await page.press('Allow once');
  await Promise.all([terminal.sees('from the terminal'), card.getByText('from the terminal').waitFor()]);
  await setTimeout(QUIET_MS);
  terminal.type('p\r');
  await Promise.all([terminal.sees('Both written.'), page.sees('Allowed for this project')]);
  expect([world.read('a.txt'), world.read('b.txt')]).toEqual(['from the page\n', 'from the terminal\n']);

  await page.view('Status');
  await page.press('Revoke: use the tool write');
  await page.sees('None. A yes for a conversation');
  await page.sees('Commands run in bubblewrap');
  expect(await page.getByRole('row', { name: /permission_mode/ }).textContent()).toMatch(/ask.*config\.yaml/);
});

test('a reload in mid-stream loses nothing and doubles nothing, and one file can be undone', async () => {
  const world = await createWorld();
  const reply = heldReply();
  world.model.play([calls(write('kept', 'x\n'), write('数据 "é".py', 'y\n')), reply.step]);
  const page = await openPage(browser, (await serve(world)).url);
  await page.say('Count.');
  await reply.write('One, two, three');
  await page.sees('One, two,');
  await page.getByLabel('Message').fill('A draft');
  await Promise.all([page.reload(), reply.write(', four')]);
  await page.sees('One, two, three,');
  await reply.write('.');
  expect(await page.locator('.prose').allInnerTexts()).toEqual([
    expect.stringMatching(/^One, two, three,( four\.?)?$/),
  ]);
  // A hidden tab drops its connection, and takes it up again where it was.
  const hide = (hidden) =>
    page.evaluate(`Object.defineProperty(document, 'hidden', { value: ${hidden}, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'))`);
  await hide(true);
  await reply.end();
  const [resumed] = await Promise.all([page.waitForRequest(/events$/), hide(false)]);
  expect(resumed.headers()['last-event-id']).toMatch(/^\d+-\d+$/);
  await page.getByRole('link', { name: 'Review the changes' }).waitFor();
  expect(await page.locator('.prose').allInnerTexts()).toEqual(['One, two, three, four.']);
  expect(await page.getByLabel('Message').inputValue()).toBe('A draft');

  await page.view('Review');
  await page.press('Undo 数据 "é".py');
  await page.sees('Undid the changes to');
  expect(['kept', '数据 "é".py'].map(world.exists)).toEqual([true, false]);

  await page.view('Conversations');
  await page.getByRole('searchbox').fill('seven');
  await page.sees('No conversation holds');
  await page.getByRole('searchbox').fill('three');
  const [download] = await Promise.all([page.waitForEvent('download'), page.press('Export as Markdown: Count.')]);
  expect(readFileSync(await download.path(), 'utf8')).toContain('One, two, three, four.');
});

test('markup, remote images and escape codes are shown as text, and cannot pass for an approval', async () => {
  const world = await createWorld({ config: { agent: { permissions: { bash: 'ask' } } } });
  const image = `${world.model.url}/pixel.png`;
  const markup = `<script>alert(1)</script>\n\n<img src="${image}" onerror="alert(2)"> ![x](${image}) \x1b[2J`;
  const fake = '<section class="ask" aria-label="Approval needed"><button>Allow once</button></section>';
  world.model.play([
    { ...write('<b>x.html', markup), text: `${markup} [here](javascript:alert(3))\n\n${fake}` },
    bash('echo safe\r\x1b[2K\u202etouch made'),
  ]);
  const page = await openPage(browser, (await serve(world)).url);
  await page.say('<i>Go</i>');
  const card = page.getByRole('region', { name: 'Approval needed' });
  expect(await card.locator('.call').textContent()).toBe('echo safe␍␛[2K\\u202etouch made');
  const reply = await page.locator('.prose').first().innerText();
  for (const part of ['<script>alert(1)</script>', `![x](${image})`, '␛[2J', 'here (javascript:alert(3))', fake])
    expect(reply).toContain(part);
  expect(await page.locator('main :is(script, img, b, i), .prose :is(a, button)').count()).toBe(0);
  await page.getByLabel('Why not, for the model').fill('Not that.');
  await page.keyboard.press('Enter');
  await page.sees('Refused: Not that.');
  await page.getByRole('link', { name: 'Review the changes' }).click();
  await page.locator('ins.code').getByText('<script>alert(1)</script>').waitFor();
  expect(await page.locator('main :is(script, img, b, i)').count()).toBe(0);
});

test('with no model, no token, a broken chain or no server, it says what is wrong', async () => {
  const world = await createWorld();
  writeFileSync(join(world.home, 'config.yaml'), '{}');
  const server = await serve(world);
  const page = await openPage(browser, server.origin);
  await page.sees('This page needs its token');
  await page.getByLabel('Address or token').fill(server.url);
  await page.press('Open');
  await page.sees('No model is chosen yet');
  await page.view('Audit');
  await page.sees('The chain is intact');
  writeFileSync(join(world.home, 'audit.head'), `1 ${'9'.padStart(16, '0')} ${'0'.repeat(64)}\n`);
  await page.press('Refresh');
  await page.sees('Row 2 was cut from the end');
  await page.getByRole('radio', { name: 'What left this machine' }).check();
  await page.sees('Nothing has left this machine');
  server.run.child.kill();
  await page.sees('The server cannot be reached');
  expect(await page.getByRole('navigation').getByRole('link').count()).toBe(5);
});

test('a download is proposed first, shows its progress, and can be cancelled and carried on', async () => {
  const machine = await createMachine({ served: ['qwen3.5-2b'] });
  const page = await openPage(browser, (await serve(machine)).url);
  await page.view('Status');
  machine.hub.stall = true;
  await page.press('Download qwen3.5-2b');
  await page.sees('Install the engine');
  await page.press('Go ahead');
  await page.sees('Download the model qwen3.5-2b');
  expect(machine.hub.requests).toEqual([]);
  await page.press('Go ahead');
  await page.sees('of 293 KB');
  await page.press('Cancel');
  await page.sees('Cancelled.');
  machine.hub.stall = false;
  await page.press('Download qwen3.5-2b');
  await page.press('Go ahead');
  await page.getByText('downloaded', { exact: true }).waitFor();
  expect((await machine.stages('pull-model')).at(-1)).toBe('verified');
});
