// The protocol of `arena`, as `schema arena --typescript` writes it.

/** A bigint only past 2^53. */
export type Int64 = number | bigint;
export type Action = "Jump" | { Fire: [Gun, Vec3] };
export type Controls = { walk: [number, number]; aim: Vec3 | null };
export type Crate = { hue: number };
export type CurrentMap = string;
export type Driven = { next_id: Int64 };
export type Form = { box: Vec3 } | { ball: number } | { cylinder: { radius: number; height: number } } | { capsule: { radius: number; height: number } } | { hull: Vec3[] } | { mesh: { points: Vec3[]; triangles: [number, number, number][] } } | { heightfield: { size: Vec2; heights: number[][] } };
export type Gun = "Rifle" | "Shotgun" | "Launcher";
export type Health = number;
export type Hitbox = string;
export type HostInput = number[];
export type Layers = number;
export type Lobby = { min_players: number; is_public: boolean; drop_in: boolean; has_started: boolean };
export type Mover = { rise: number; is_grounded: boolean; platform: [number, Vec3, Vec3] | null };
export type Obstacle = Form;
export type Ownership = { seat: SeatId; body: boolean };
export type Parent = number;
export type Phase = "Waiting" | "Playing" | "Break" | "Over";
export type Placement = Track;
export type Player = { seat: SeatId; name: string; connected: boolean; is_ai: boolean };
export type PlayerHost = { seat: SeatId; since: Int64 };
export type Pose = { position: Vec3; rotation: Quat };
export type Quat = [number, number, number, number];
export type Rating = { rating: number; deviation: number; volatility: number };
export type Ready = boolean;
export type Record = { shots: number; hits: number; kills: number };
export type Rocket = null;
export type Round = { number: number; phase: Phase; ends_at: Int64; results: Standing[] };
export type SeatId = number;
export type SetReady = boolean;
export type ShotResult = { number: number; is_hit: boolean; is_kill: boolean };
export type Standing = { place: number; seat: SeatId | null; name: string; is_ai: boolean; score: Int64 };
export type Teleports = number;
export type Track = { tick: Int64; pose: Pose; velocity: Vec3; spin: Vec3 };
export type Vec2 = [number, number];
export type Vec3 = [number, number, number];
export type Weapon = { reloading: number; shots: number };
export type WrittenPose = Pose;

export interface GameProtocol {
  components: { Ownership: Ownership; Parent: Parent; Teleports: Teleports; WrittenPose: WrittenPose; Player: Player; HostInput: HostInput; Crate: Crate; Driven: Driven; Health: Health; Hitbox: Hitbox; Layers: Layers; Mover: Mover; Obstacle: Obstacle; Placement: Placement; Rating: Rating; Ready: Ready; Record: Record; Rocket: Rocket; Weapon: Weapon };
  writable: { WrittenPose: WrittenPose; Crate: Crate };
  creatable: { [name: symbol]: never };
  resources: { PlayerHost: PlayerHost; CurrentMap: CurrentMap; Lobby: Lobby; Round: Round };
  messages: { SetReady: SetReady; ShotResult: ShotResult };
  sendable: { SetReady: SetReady };
  calls: { [name: symbol]: never };
  questions: { [name: symbol]: never };
  input: Controls;
  pulse: Action;
}
