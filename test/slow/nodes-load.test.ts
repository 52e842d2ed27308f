import { expect, it } from 'vitest';
import { BOX, createLan } from '../nodes/lan.ts';
import { call, read, say, sse, write } from '../support/scripted-model.ts';
import { until } from '../support/world.ts';

const onBox = ['--provider', 'gpubox'];

it('keeps the replies of several askers apart, and carries a large prompt whole', async () => {
  const { laptop, box, serve, trust } = await createLan({ box: { config: { provider: { context_window: 4e6 } } } });
  await trust(await serve());
  const echo = ({ messages }) =>
    say(`${messages.at(-1).content.slice(0, 5)} ${messages.at(-1).content.split('é').length}`);
  box.model.play([echo, echo, echo]);
  const runs = ['first', 'other', 'large'].map((prompt) =>
    laptop.run(['exec', ...onBox, prompt, '-'], { input: prompt === 'large' ? 'é '.repeat(1e6) : 'é' }),
  );
  const replies = (await Promise.all(runs)).map(({ stdout }) => stdout.trim());
  expect(replies).toEqual(['first 2', 'other 2', 'large 1000001']);
});

it("learns the node's real window from its refusal, and serves as a fallback", async () => {
  const { laptop, box, serve, trust } = await createLan({
    laptop: { files: { 'a.txt': 'a line of a few words to read\n'.repeat(1500) } },
  });
  await trust(await serve());
  laptop.configure({ fallback_providers: ['gpubox'], agent: { max_retries: 0 } });
  const message = 'request (12000 tokens) exceeds the available context size (8192 tokens)';
  box.model.play([
    read('a.txt'),
    (_, response) => void response.writeHead(400).end(JSON.stringify({ error: { message } })),
  ]);
  const run = await laptop.exec([(_, response) => void response.writeHead(503).end('{}')]);
  expect(run.result, run.result.reason).toMatchObject({ outcome: 'done', sentTo: [`gpubox (${BOX}:8765)`] });
  const [, refused, smaller] = box.model.requests.map((request) => JSON.stringify(request).length);
  expect(smaller).toBeLessThan(refused);
});

it("leaves the owner's last turn to undo after a question, and stops in the middle of one", async () => {
  const standingYes = { agent: { permissions: { ask_node_gpubox: 'auto-approve' } } };
  const { laptop, box, serve, trust } = await createLan({ laptop: { config: standingYes } });
  await box.exec([write('own.txt', 'mine')]);
  const served = await serve('--share', 'project');
  await trust({ ...served, token: served.projectToken }, '--level', 'workspace');
  const hold = (_, response) => void response.writeHead(200).write(sse({ choices: [{ delta: { content: 'Hm' } }] }));
  box.model.play([read('own.txt'), say('It says mine.'), hold]);
  const ask = call('ask_node_gpubox', { question: 'What does it say?' });
  const running = laptop.exec([ask, ask]);
  await until(() => box.model.requests.length === 3);

  expect((await served.stop()).code).toBe(0);
  expect((await running).outputs).toEqual(['It says mine.', expect.stringContaining('broke off')]);
  await box.run(['undo']);
  expect(box.exists('own.txt')).toBe(false);
  expect((await box.run(['audit', 'verify'])).code).toBe(0);
});

it('lists a bounded number of answers, however many are announced', async () => {
  const { laptop, box } = await createLan();
  // Each responder's answer fits in one packet.
  for (const prefix of 'abc') {
    const services = Array.from({ length: 30 }, (_, index) => ({ type: 'ollama', name: prefix + index, port: 11434 }));
    await box.script('announce.cjs', { address: BOX, services });
  }
  const heard = (await laptop.list('discover')).filter(({ source }) => source === 'mdns');
  expect(heard).toHaveLength(64);
});

it('names the cause when a node dies in the middle of a reply, and goes on later', async () => {
  const { laptop, box, serve, trust } = await createLan({ laptop: { config: { agent: { max_retries: 1 } } } });
  const served = await serve();
  await trust(served);
  const half = sse({ choices: [{ delta: { content: 'Half of a reply. ' } }] });
  box.model.play([write('a.txt', 'one'), (_request, response) => void response.write(half)]);
  const run = laptop.start(['exec', '--json', '--provider', 'gpubox', 'Do the task.']);
  await until(() => run.stdout.includes('Half of'));
  await served.stop('SIGKILL');
  const { code, stdout } = await run.done;
  expect([code, JSON.parse(stdout.trim().split('\n').at(-1)).reason]).toEqual([
    1,
    expect.stringMatching(/broke off.*Cannot reach the node gpubox/),
  ]);

  await serve();
  box.model.play([]);
  expect((await laptop.exec([], { args: ['--provider', 'gpubox', '--continue'] })).code).toBe(0);
  expect(JSON.stringify(box.model.requests[0])).toContain('a.txt');
  expect(JSON.stringify(box.model.requests[0])).not.toContain('Half of');
});
