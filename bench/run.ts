// `npm run bench`: runs each file in speed/, and prints its figures. Vitest only provides the loader and the clean-up.
import { test } from 'vitest';
import type { Figure } from './timing.ts';

const topics = import.meta.glob<{ default: () => Promise<Figure[]> }>('./speed/*.ts');

for (const [path, load] of Object.entries(topics)) {
  test(path.replace(/^.*\/|\.ts$/g, ''), async () => {
    const figures = await (await load()).default();
    const rows = figures.map(({ figure, value, unit }) => `| ${figure} | ${Number(value.toPrecision(3))} ${unit} |`);
    process.stdout.write(`\n| ${path} | |\n|---|---|\n${rows.join('\n')}\n`);
  });
}
