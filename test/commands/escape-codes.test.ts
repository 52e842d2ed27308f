import { expect, it } from 'vitest';
import { bash } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

it('gives the model a command’s text without its colours, links and titles', async () => {
  const world = await createWorld();
  const codes = String.raw`\e[1;38:5:9mred\e(B\e[m \e]8;;http://example.com\e\\link\e]8;;\e\\ \e]0;title\a\e[?25l\e[2Kend`;
  const { outputs } = await world.exec([bash(`printf '${codes}'`)]);
  expect(outputs).toEqual(['red link end']);
});
