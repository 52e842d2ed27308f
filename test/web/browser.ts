import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { findProgram } from '../../src/base/find-program.ts';

const QUIET = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--disable-gpu',
  '--no-first-run',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

export function launchBrowser() {
  const executablePath = ['chromium', 'chromium-browser'].map((name) => findProgram(name, process.env)).find(Boolean);
  if (!executablePath) throw new Error('These tests need chromium on the PATH. `npm test` installs it.');
  return chromium.launch({ executablePath, args: QUIET });
}

/** Opens the page. The test fails if it asks any other origin for anything, throws, or breaks its own policy. */
export async function openPage(browser, url, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(25_000);
  const faults = [];
  const { origin } = new URL(url);
  context.on('request', (request) => new URL(request.url()).origin === origin || faults.push(request.url()));
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => faults.push(dialog.message()));
  page.on('console', (line) => /Content Security Policy|Trusted/i.test(line.text()) && faults.push(line.text()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return Object.assign(page, {
    press: (name) => page.getByRole('button', { name, exact: true }).click(),
    view: (name) => page.getByRole('navigation').getByRole('link', { name }).click(),
    sees: (words) => page.getByText(words).first().waitFor(),
    async say(words) {
      await page.getByLabel('Message').fill(words);
      await page.locator('.composer .primary').click();
    },
  });
}
