// The interactive terminal in a real pseudo-terminal. With PI_BIN set to pi's executable, pi is timed in the same run.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { edit, read, say } from '../../test/support/scripted-model.ts';
import { PseudoTerminal } from '../../test/support/terminal.ts';
import { BIN, createWorld, writeFiles } from '../../test/support/world.ts';
import { heldReply } from '../../test/terminal/open.ts';
import { type Figure, median, ms, type World } from '../timing.ts';

const RUNS = 7;
/** Each of the first starts adds to the cache of compiled code. */
const WARM_UPS = 3;
const EVENTS = 5000;
const KEYS = 300;
const BUGBUSTER = [process.execPath, BIN];
/** Loopback is the only network there, so that a peer can reach nothing. */
const OFFLINE = [
  'bwrap',
  '--unshare-net',
  '--unshare-pid',
  '--die-with-parent',
  '--dev-bind',
  '/',
  '/',
  '--proc',
  '/proc',
];
const SAMPLE = `## A heading\n\nSome **bold** words, \`code\` and a longer sentence, ${'which goes on and on '.repeat(12)}to its end.\n\n- an item\n- another\n\n\`\`\`ts\n${'export const total = (items: Item[]): number => sum(items, "price") * 1.2; // tax\n'.repeat(30)}\`\`\`\n\n`;

/** The time at which the program next writes `text`. */
function written(terminal: PseudoTerminal, text: string): Promise<number> {
  let seen = '';
  return new Promise((resolve) => {
    terminal.onOutput = (more) => {
      seen = seen.slice(-text.length) + more;
      if (seen.includes(text)) resolve(performance.now());
    };
  });
}

/** From the start of the process until it has drawn its status line and then echoed a key. */
async function timeToInput(world: World, argv: string[]): Promise<number> {
  const terminal = new PseudoTerminal(argv, { cwd: world.project, env: world.env });
  await written(terminal, 'scripted');
  terminal.type('~~');
  const echoed = await written(terminal, '~~');
  await sleep(200);
  terminal.type('\x03\x04');
  await terminal.ended;
  return echoed - terminal.startedAt;
}

async function medians(world: World, programs: Record<string, string[]>): Promise<Figure[]> {
  const times = Object.entries(programs).map(([name, argv]) => ({ name, argv, samples: [] as number[] }));
  for (let run = 0; run < WARM_UPS + RUNS; run++)
    for (const { argv, samples } of times) samples.push(await timeToInput(world, argv));
  return times.map(({ name, samples }) => ms(name, median(samples.slice(WARM_UPS))));
}

async function start(): Promise<Figure[]> {
  const world = await createWorld({ git: true, env: { PI_OFFLINE: '1', PI_TELEMETRY: '0' } });
  const provider = {
    baseUrl: world.model.url,
    api: 'openai-completions',
    apiKey: 'none',
    models: [{ id: 'scripted' }],
  };
  writeFiles(world.userHome, { '.pi/agent/models.json': JSON.stringify({ providers: { mock: provider } }) });
  const pi = process.env.PI_BIN;
  return medians(world, {
    'ready for input': [...OFFLINE, ...BUGBUSTER],
    ...(pi && { 'ready for input: pi': [...OFFLINE, pi, '--provider', 'mock', '--model', 'scripted'] }),
  });
}

async function resume(): Promise<Figure[]> {
  const world = await createWorld({
    files: { 'a.ts': `count 0\n${'const some = "ordinary source text";\n'.repeat(100)}` },
  });
  const { result } = await world.exec([read('a.ts'), edit('a.ts', 'count 0', 'count 1'), say(SAMPLE)]);
  // One real turn, repeated.
  const path = join(world.home, 'sessions', `${result.session}.jsonl`);
  const [header, ...turn] = readFileSync(path, 'utf8').trim().split('\n');
  const turns = Array.from({ length: Math.ceil(EVENTS / turn.length) }, () => turn).flat();
  writeFileSync(path, `${[header, ...turns].join('\n')}\n`);
  return medians(world, { 'resume 5,000 events, to ready for input': [...BUGBUSTER, '--continue'] });
}

async function echo(): Promise<Figure[]> {
  const world = await createWorld();
  const reply = heldReply();
  world.model.play([reply.step]);
  const terminal = new PseudoTerminal([...BUGBUSTER, 'write a lot'], { cwd: world.project, env: world.env });
  await terminal.sees('Thinking');
  // Tokens of four characters. The numbers keep the text from being stopped as a loop.
  let count = 0;
  const tokens =
    SAMPLE.repeat(40)
      .replace(/total|goes/g, (word) => word + count++)
      .match(/.{1,4}/gs) ?? [];
  const began = performance.now();
  let sent = 0;
  const streaming = setInterval(() => {
    while (sent < performance.now() - began) void reply.write(tokens[sent++]);
  }, 1);

  const delays: number[] = [];
  for (let key = 0; key < KEYS; key++) {
    const draft = '~'.repeat((key % 50) + 1);
    const pressed = performance.now();
    terminal.type(draft.length === 1 ? '\x15~' : '~');
    delays.push((await written(terminal, `${draft}\x1b[0m`)) - pressed);
    await sleep(20 + Math.random() * 20);
  }
  clearInterval(streaming);
  if (!terminal.text.includes('Esc interrupts')) throw new Error(`The stream broke off:\n${terminal.text.slice(-500)}`);
  await terminal.close();
  delays.sort((a, b) => a - b);
  const name = 'key echo at 1,000 tokens a second';
  return [
    ms(`${name}: median`, median(delays)),
    ms(`${name}: 99th percentile`, delays[Math.floor(KEYS * 0.99) - 1] ?? Number.NaN),
    ms(`${name}: slowest of ${KEYS}`, delays.at(-1) ?? Number.NaN),
  ];
}

export default async function terminal(): Promise<Figure[]> {
  return [...(await start()), ...(await resume()), ...(await echo())];
}
