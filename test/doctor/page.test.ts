import { expect, onTestFinished, test } from 'vitest';
import { write } from '../support/scripted-model.ts';
import { createWorld, writeFiles } from '../support/world.ts';
import { launchBrowser, openPage } from '../web/browser.ts';
import { serve } from '../web/served.ts';

test('the Status view shows findings and other agents, and runs an action only as it was previewed', async () => {
  const world = await createWorld();
  await world.exec([write('a', '1')]);
  await world.exec([write('a', '2')]);
  world.configure({ providers: { scripted: { type: 'embedded', model: 'qwen3.5-2b' } } });
  writeFiles(world.userHome, { '.openclaw/openclaw.json': '{}' });
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await openPage(browser, (await serve(world)).url);
  const rows = async (action) => (await world.audit()).filter(({ name }) => name === action);
  await page.view('Status');
  await page.sees('a daemon outside the sandbox');
  expect(await rows('doctor')).toEqual([]);

  await page.press('Run the checks');
  await page.sees('The model qwen3.5-2b is not here');
  await page.press('Preview pull-model');
  await page.getByRole('region', { name: 'Doctor' }).getByText('Download the model qwen3.5-2b').waitFor();
  await page.press('No');
  await page.sees('Not approved');

  await page.press('Preview prune-undo');
  const step = `forget 1 older turn of ${world.project}`;
  await page.sees(step);
  await page.press('Go ahead');
  await page.sees('Nothing was done');
  await page.getByLabel('To go on with what is below').fill('cannot be undone');
  await page.press('Go ahead');
  await page.sees('prune-undo: done, and checked');
  expect(await rows('prune-undo')).toMatchObject([
    { result: 'proposed', detail: expect.stringContaining(step) },
    ...['approved', 'running', 'verified'].map((result) => ({ result })),
  ]);
});
