import { execFile } from 'node:child_process';

/** Runs a script as root of a user and mount namespace of its own, where it may mount and set limits. Gives its output. */
export function inNamespace(world, script, env = {}) {
  return new Promise((resolve) => {
    const options = { env: { ...world.env, ...env }, cwd: world.project };
    execFile('unshare', ['-rm', 'bash', '-c', script], options, (_, stdout, stderr) =>
      resolve(stdout + stderr),
    ).stdin.end();
  });
}
