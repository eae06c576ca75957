import type { Row } from '../../api/timeline';
import type { Theme } from '../../state/theme';
import type { Piece } from '../tiles/cache';
import { clamp, positionOf, type Viewport } from '../viewport';

/** What all painters share. Lengths are CSS pixels, unless a name says otherwise. */
export class Frame {
  constructor(
    readonly context: CanvasRenderingContext2D,
    readonly width: number,
    readonly height: number,
    /** Device pixels to a CSS pixel. */
    readonly density: number,
    readonly viewport: Viewport,
    readonly theme: Theme,
  ) {}

  /** Sizes a canvas for the screen's density. */
  static begin(
    canvas: HTMLCanvasElement,
    width: number,
    height: number,
    viewport: Viewport,
    theme: Theme,
  ) {
    const [deviceWidth, deviceHeight] = [
      Math.round(width * devicePixelRatio),
      Math.round(height * devicePixelRatio),
    ];
    if (canvas.width !== deviceWidth) canvas.width = deviceWidth;
    if (canvas.height !== deviceHeight) canvas.height = deviceHeight;
    const context = canvas.getContext('2d', { alpha: false })!;
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.imageSmoothingEnabled = false;
    context.font = theme.font;
    context.textBaseline = 'middle';
    return new Frame(context, width, height, devicePixelRatio, viewport, theme);
  }

  clear = () => this.fill(this.theme.canvas, 0, 0, this.width + 1, this.height + 1);

  x = (time: bigint) => positionOf(this.viewport, time) * this.width;

  /** Canvases draw badly at coordinates far from the screen. */
  near = (x: number) => clamp(x, -this.width, 2 * this.width);

  snap = (length: number) => Math.round(length * this.density) / this.density;

  /** On whole device pixels, and at least one wide. */
  fill(style: string | CanvasPattern, x: number, y: number, width: number, height: number): void {
    const [left, top] = [this.snap(this.near(x)), this.snap(y)];
    const right = Math.max(this.snap(this.near(x + width)), left + 1 / this.density);
    this.context.fillStyle = style;
    this.context.fillRect(left, top, right - left, this.snap(y + height) - top);
  }

  /** Text on a plate, so that it can be read over anything. `anchor` is 0 for left, 1 for right. */
  tag(text: string, x: number, y: number, colour: string, plate: string, anchor = 0): void {
    const width = this.context.measureText(text).width + 8;
    const left = clamp(x - anchor * width, 0, this.width - width);
    this.fill(plate, left, y - 7, width, 14);
    this.context.fillStyle = colour;
    this.context.fillText(text, left + 4, y + 0.5);
  }

  below(top: number, paint: () => void): void {
    this.context.save();
    this.context.beginPath();
    this.context.rect(0, top, this.width + 1, this.height);
    this.context.clip();
    paint();
    this.context.restore();
  }
}

/** Where a piece lies on a line of some width: an offset in its row is at `zero + offset * scale`. */
export interface Projection {
  row: Row;
  zero: number;
  scale: number;
  left: number;
  right: number;
}

export function project(viewport: Viewport, width: number, { from, to, tile }: Piece): Projection {
  return {
    ...projectRow(viewport, width, tile.row),
    left: Math.max(0, positionOf(viewport, from) * width),
    right: Math.min(width, positionOf(viewport, to) * width),
  };
}

export function projectRow(viewport: Viewport, width: number, row: Row): Projection {
  const zero = positionOf(viewport, row.startNs) * width;
  return { row, zero, scale: (row.stretch * width) / viewport.spanNs, left: 0, right: width };
}
