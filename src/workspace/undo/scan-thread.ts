import { parentPort } from 'node:worker_threads';
import { type Look, lookAt } from './look.ts';

parentPort?.on('message', (looks: Look[]) => {
  const findings = lookAt(looks, true);
  parentPort?.postMessage(findings, [findings.bytes.buffer]);
});
