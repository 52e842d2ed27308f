import { expect, test } from 'vitest';
import { Feed } from '../../src/clients/server/feed.ts';

function drain(feed, cursor) {
  const events = [];
  for (let frames = feed.read(cursor); frames; frames = feed.read(cursor))
    events.push(...frames.match(/(?<=^data: ).*/gm).map((json) => JSON.parse(json)));
  return events;
}

test('a client that falls far behind gets every saved event, and only the latest live ones are kept for it', () => {
  const feed = new Feed();
  const [stalled, steady] = [feed.start(), feed.start()];
  const pushed = [];
  const heard = [];
  for (let step = 0; step < 300; step++) {
    const events = [
      { type: 'tool.output', id: `${step}`, text: 'x'.repeat(100_000) },
      { type: 'tool.finished', id: `${step}` },
    ];
    for (const event of events) feed.push(event);
    pushed.push(...events);
    heard.push(...drain(feed, steady));
  }
  expect(heard).toEqual(pushed);
  const late = drain(feed, stalled);
  const saved = (events) => events.filter(({ type }) => type === 'tool.finished');
  expect(saved(late)).toEqual(saved(pushed));
  expect(JSON.stringify(late).length).toBeLessThan(8.1 * 1024 * 1024);
  expect(late.slice(-100)).toEqual(pushed.slice(-100));
});
