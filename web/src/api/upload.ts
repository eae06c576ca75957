import { refusal, unreachable } from './client';

export interface Progress {
  stage: 'Uploading' | 'Importing';
  fraction: number;
}

interface Line {
  progress?: number;
  capture?: { id: string };
  error?: string;
}

function lastLine(text: string): Line {
  const line = text.split('\n').at(-2);
  return line ? (JSON.parse(line) as Line) : {};
}

/** Imports a trace file, and gives the new capture's id. `fetch` cannot tell an upload's progress. */
export function uploadTrace(
  file: File,
  report: (progress: Progress) => void,
  signal: AbortSignal,
): Promise<string> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open('POST', `api/import?file=${encodeURIComponent(file.name)}`);
    request.setRequestHeader('Content-Type', 'application/octet-stream');
    request.upload.onprogress = ({ loaded, total }) =>
      report({ stage: 'Uploading', fraction: total ? loaded / total : 0 });
    request.onprogress = () => {
      const progress = request.status === 200 ? lastLine(request.responseText).progress : undefined;
      if (progress !== undefined) report({ stage: 'Importing', fraction: progress });
    };
    request.onload = () => {
      if (request.status !== 200) return reject(refusal(request.status, request.responseText));
      const { capture, error } = lastLine(request.responseText);
      if (capture) resolve(capture.id);
      else reject(error ? new Error(error) : unreachable());
    };
    request.onerror = () => reject(unreachable());
    request.onabort = () => reject(new Error('The import was cancelled.'));
    signal.addEventListener('abort', () => request.abort());
    request.send(file);
  });
}
