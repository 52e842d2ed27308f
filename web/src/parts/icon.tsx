import type { VNode } from 'preact';

const RING = 'M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0';

const PATHS = {
  work: 'M4 6l6 6-6 6M13 18h7',
  review: 'M12 4v9M7.5 8.5h9M7.5 18.5h9',
  conversations: 'M4 5h16v11H10l-4 4v-4H4z',
  audit: 'M12 3l8 3v6c0 4.5-3.5 7.7-8 9c-4.5-1.3-8-4.5-8-9V6zM9 12l2 2 4-4',
  status: 'M3 12h4l3-7 4 14 3-7h4',
  check: 'M5 12.5l4.5 4.5L19 7',
  cross: 'M6 6l12 12M18 6L6 18',
  barred: `${RING}M5.7 5.7l12.6 12.6`,
  alert: 'M12 4l9.5 16h-19zM12 10v4.5M12 17.3v.2',
  info: `${RING}M12 11v5.5M12 7.7v.2`,
  chevron: 'M9 6l6 6-6 6',
  down: 'M12 5v14M6 13l6 6 6-6',
  out: 'M7 17L17 7M9 7h8v8',
  plus: 'M12 5v14M5 12h14',
  undo: 'M9 5L4 10l5 5M4 10h10.5a5 5 0 0 1 0 10H11',
  redo: 'M15 5l5 5-5 5M20 10H9.5a5 5 0 0 0 0 10H13',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  stop: 'M7 7h10v10H7z',
  search: 'M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5L20 20',
  theme: `${RING}M12 3v18M12 8l4-4M12 13l7-6.5M12 18l8.5-8`,
  lock: 'M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
