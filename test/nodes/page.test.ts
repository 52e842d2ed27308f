import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { expect, it, onTestFinished } from 'vitest';
import { launchBrowser, openPage } from '../web/browser.ts';
import { serve as serveWeb } from '../web/served.ts';
import { createLan } from './lan.ts';

it('finds, trusts and forgets a node in the Status view', async () => {
  const { laptop, box, serve } = await createLan();
  const socket = join(laptop.base, 'web');
  const bridge = createServer((client) => pipeline(client, connect(socket), client, () => {}));
  await once(bridge.listen(0, '127.0.0.1'), 'listening');
  const { port } = bridge.address();
  const [browser, { url }, served] = await Promise.all([
    launchBrowser(),
    serveWeb(laptop, ['--port', String(port)]),
    serve(),
    laptop.script('way-in.cjs', { socket, port }),
  ]);
  onTestFinished(() => browser.close().then(() => void bridge.close()));
  const page = await openPage(browser, url);

  await page.view('Status');
  await page.sees('None is known');
  expect(laptop.count('Udp', 'OutDatagrams')).toBe(0);
  await page.press('Look for nodes');
  await page.sees(served.key);
  await page.press('Trust gpubox');
  expect(box.count('Tcp', 'PassiveOpens')).toBe(0);

  await page.getByLabel('Node token').fill(`bbnode_${'a'.repeat(43)}`);
  await page.press('Trust this key');
  await page.sees('does not take this token');
  await page.getByLabel('Node token').fill(served.token);
  await page.press('Trust this key');
  await page.getByRole('button', { name: 'Forget gpubox' }).waitFor();
  expect(await laptop.list('nodes', 'list')).toMatchObject([{ name: 'gpubox', level: 'trusted' }]);

  await page.press('Forget gpubox');
  await page.getByRole('button', { name: 'Trust gpubox' }).waitFor();
  expect(await laptop.list('nodes', 'list')).toMatchObject([{ name: 'gpubox', level: 'discovered' }]);
});
