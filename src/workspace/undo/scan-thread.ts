import { parentPort } from 'node:worker_threads';
import { lookAt } from './look.ts';

parentPort?.on('message', (request: Parameters<typeof lookAt>) => {
  const findings = lookAt(...request);
  parentPort?.postMessage(findings, [findings.bytes.buffer]);
});
