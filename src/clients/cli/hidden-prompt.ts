import { createInterface } from 'node:readline';
import { Stop } from '../../protocol/events.ts';

/** With no output to echo to, readline shows nothing of what is typed. */
export function askHidden(question: string): Promise<string> {
  const lines = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  process.stderr.write(question);
  return new Promise<string>((resolve, reject) => {
    lines.once('line', resolve).once('close', () => resolve(''));
    lines.once('SIGINT', () => reject(new Stop('interrupted', 'Interrupted. Nothing was stored.')));
  }).finally(() => {
    lines.close();
    process.stderr.write('\n');
  });
}
