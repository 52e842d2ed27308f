import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { parseConfig } from '../../src/config/config-file.ts';
import { defaultConfig, fileSchema } from '../../src/config/schema.ts';

const root = join(import.meta.dirname, '../..');
const pages = ['README.md', 'SECURITY.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)].filter(
  (name) => name.endsWith('.md'),
);
const textOf = (page) => readFileSync(join(root, page), 'utf8');
// A block that is YAML but no configuration, such as a CI workflow, is fenced as `yml`.
const examplesIn = (page) => [...textOf(page).matchAll(/^```yaml\n([\s\S]*?)^```/gm)].map((match) => match[1]);

it.each(pages)('%s has valid configuration examples, and links that lead somewhere', (page) => {
  for (const example of examplesIn(page)) expect(() => parseConfig(example, page)).not.toThrow();
  const links = [...textOf(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map((match) => match[1]);
  expect(links.filter((link) => !existsSync(join(root, dirname(page), link)))).toEqual([]);
});

it('states the true defaults', () => {
  expect(defaultConfig()).toMatchObject(parseConfig(examplesIn('docs/configuration.md')[0], 'the manual'));
});

it('ships the JSON Schema of the settings as they are (update it with `npx vitest -u`)', async () => {
  const schema = `${JSON.stringify(z.toJSONSchema(fileSchema, { target: 'draft-7' }), null, 2)}\n`;
  await expect(schema).toMatchFileSnapshot(join(root, 'docs/config.schema.json'));
});
