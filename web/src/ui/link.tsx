import type { ComponentChildren } from 'preact';
import { addressOf, openCapture } from '../state/navigation';
import { viewOf } from '../state/view';

interface Props {
  /** Empty for the list of captures. */
  capture: string;
  class?: string;
  children: ComponentChildren;
}

export function CaptureLink({ capture, ...rest }: Props) {
  function open(event: MouseEvent) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    openCapture(capture);
  }
  return <a href={addressOf(viewOf(capture))} onClick={open} {...rest} />;
}
