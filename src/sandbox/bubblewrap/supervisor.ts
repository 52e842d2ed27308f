import type { Job } from '../backend.ts';

/** The descriptor, in the supervisor, of the pipe that foreground commands write to. */
export const OUTPUT_FD = 5;

/** The descriptor of Node's channel to bugbuster. Only a job that is given `NODE_CHANNEL_FD` keeps it. */
export const CHANNEL_FD = 6;

/** The mark of a foreground command. Background jobs count up from 1. */
export const FOREGROUND = 0;

/**
 * The first process of the sandbox, which signals from inside cannot reach. It starts each job that it reads from
 * its input, and answers with one line: a foreground job's exit code, or a background job's process id.
 *
 * - Output goes to a real pipe, which bugbuster opens through `/proc`, since `> /dev/stderr` fails on a socket.
 * - Each job is marked with a hard limit on file locks. Linux does not use that limit, every descendant inherits it,
 *   and none can raise it. So a command's descendants can be found after `setsid` or a double fork, and cannot pass
 *   for a background job.
 * - Job control is off during the wait, which would otherwise also end when a service is only frozen.
 */
export const SUPERVISOR = `
exec 4<> <(:) || exit
exec ${OUTPUT_FD}>/proc/self/fd/4 4<&- 2>/dev/null
wait
unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE
set -m
echo ready
while mapfile -d '' -t -n 4 job && (( \${#job[@]} == 4 )); do
  mapfile -d '' -t -n "\${job[3]}" argv
  (
    ulimit -x "\${job[0]}" && cd -- "\${job[1]}" || exit 126
    [[ -z \${job[2]} ]] || exec >"\${job[2]}" 2>&1
    while [[ \${argv[0]} != -- ]]; do export "\${argv[0]}"; argv=("\${argv[@]:1}"); done
    [[ -n $NODE_CHANNEL_FD ]] || exec ${CHANNEL_FD}>&-
    exec "\${argv[@]}"
  ) </dev/null >&${OUTPUT_FD} 2>&1 ${OUTPUT_FD}>&- &
  if [[ -z \${job[2]} ]]; then set +m; wait $!; echo $?; set -m; else echo $!; fi
done`;

/** A job as the supervisor reads it: fields that each end in NUL, so that no word is ever parsed. */
export function encodeJob({ argv, cwd, env = {} }: Job, mark: number, log = ''): string {
  const words = [...Object.entries(env).map((entry) => entry.join('=')), '--', ...argv];
  const fields = [String(mark), cwd, log, String(words.length), ...words];
  if (fields.some((field) => field.includes('\0'))) throw new Error('a command cannot hold a NUL character');
  return `${fields.join('\0')}\0`;
}
