/*! Heronry, MIT or Apache-2.0. Replays are read with these:

fzstd
MIT License

Copyright (c) 2020 Arjun Barrett

Permission is hereby granted, free of charge, to any person obtaining a copy
of this software and associated documentation files (the "Software"), to deal
in the Software without restriction, including without limitation the rights
to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in all
copies or substantial portions of the Software.

THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE
SOFTWARE.

@noble/hashes
The MIT License (MIT)

Copyright (c) 2022 Paul Miller (https://paulmillr.com)

Permission is hereby granted, free of charge, to any person obtaining a copy
of this software and associated documentation files (the “Software”), to deal
in the Software without restriction, including without limitation the rights
to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in
all copies or substantial portions of the Software.

THE SOFTWARE IS PROVIDED “AS IS”, WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN
THE SOFTWARE.
*/
var[G,zt,gt]=[0,1,2],Fe=1,We=({secs:r,nanos:e})=>r+e/1e9;var Qt=.3,Mn=.15,Ln=.25,Nn=.1,Y=(r,e,t)=>Math.min(t,Math.max(e,r)),Ke=class{values=[];range=null;push(e,t){for(;(this.values[0]?.at??e)+2<e;)this.values.shift();this.values.push({at:e,value:t});let n=this.
range=[t,t];for(let i of this.values)[n[0],n[1]]=[Math.min(n[0],i.value),Math.max(n[1],i.value)]}},De=class{constructor(e,t){this.welcome=e;this.advanced=t;this.rate=e.motion.tick_rate,this.offset=e.tick+
1.5-t*this.rate}welcome;advanced;stamp=0;roundTrip=null;rate;offset;number=0;sent=new Map;wanted=new Ke;tick(e){return e*this.rate+this.offset}advance(e){if(this.wanted.range){let[i,s]=this.wanted.range,
o=Math.min(s,i+Math.max(1,Mn*this.rate))+.25;this.offset-o>1+Qt*this.rate&&([this.offset,this.stamp]=[o,0]),this.offset=Math.max(o,this.offset-(e-this.advanced)*this.rate*.05)}this.advanced=e;let t=Math.
floor(this.tick(e)),n=this.inputNumber(t)>this.inputNumber(this.stamp);return n&&(this.stamp=t),n}get nextInput(){return(Math.ceil((this.inputNumber(this.stamp)+1)*this.rate/this.welcome.input_rate)-this.
welcome.seat-this.offset)/this.rate}send(e,t){return this.number=(this.number+1)%256,this.sent.set(this.number,{at:e,unshifted:t?this.stamp-this.offset:null}),this.number}echo(e,t,n){let i=this.sent.get(
t);i&&(this.roundTrip=((this.roundTrip??e-i.at)*7+e-i.at)/8,i.unshifted!==null&&this.wanted.push(e,n-i.unshifted))}inputNumber(e){return Math.floor((e+this.welcome.seat)*this.welcome.input_rate/this.rate)}},
He=class{constructor(e,t){this.advanced=t;this.rate=e.motion.tick_rate,this.gap=Math.ceil(this.rate/e.send_rate),this.mostDelay=We(e.max_interpolation)*this.rate,this.offset=e.tick-t*this.rate-Math.min(
this.gap+.1,this.mostDelay)}advanced;rate;gap;mostDelay;offset;arrivals=new Ke;frame(e,t){this.arrivals.push(t,e-t*this.rate)}drawing(e,t){if(this.arrivals.range){let[[n,i],s]=[this.arrivals.range,(t-
this.advanced)*this.rate*.1],o=Math.max(n-this.gap-.1,i-this.mostDelay)-this.offset;this.offset+=Math.abs(o)>Qt*this.rate?o:Y(o,-s,s)}return this.advanced=t,{tick:Y(t*this.rate+this.offset,0,e+this.gap+
Ln*this.rate),gap:this.gap,blend:Nn*this.rate}}};var Cn=new Set(["unreachable","server_busy","address_busy","server_stopping","link_dropped","too_slow","store_failed","room_restoring","issuer_down","still_seated","moved"]),k=class r extends Error{constructor(t,n=null,i){
let s=t.replaceAll("_"," ");super(i??(typeof n=="string"?`${s}: ${n}`:s));this.reason=t;this.detail=n}reason;detail;name="Refusal";static from(t,n){let[i,s]=typeof t=="string"?[t]:Object.entries(t)[0]??
["malformed"];return new r(i,s,n)}static parse(t){let{refusal:n,message:i}=JSON.parse(t);return r.from(n,i)}get isPassing(){return Cn.has(this.reason)}};async function vt(r,e){let t={method:"POST",body:JSON.
stringify(e),headers:{"content-type":"application/json"}},n=new AbortController,i=setTimeout(()=>n.abort(),1e4);try{let s=await fetch(r,{...e===void 0?{}:t,signal:n.signal});if(s.ok)return s;throw k.parse(
await s.text())}catch(s){throw s instanceof k?s:new k("unreachable",String(r),`cannot reach ${String(r)}; check the address, and the server's \`origins\``)}finally{clearTimeout(i)}}async function kt(r,e){
return await(await vt(r,e)).json()}var N=r=>new k("malformed",r);function fe(r){return r<2**32?32-Math.clz32(r):32+fe(Math.floor(r/2**32))}function ie(r,e,t){let n=e<31?1<<e:2**e;return r+n*Math.ceil((t-r)/n-.5)+0}var Jt=new DataView(new ArrayBuffer(
4)),pe=class{constructor(e){this.data=e}data;at=0;get remaining(){return this.data.length*8-this.at}get(e){if(e>24)return this.get(24)+this.get(e-24)*2**24;if(e>this.remaining)throw N("a frame ends ea\
rly");let{data:t,at:n}=this,i=n>>>3,s=(t[i]??0)|(t[i+1]??0)<<8|(t[i+2]??0)<<16|(t[i+3]??0)<<24;return this.at+=e,s>>>(n&7)&(1<<e)-1}flag(){return this.get(1)===1}number(e){let t=0;for(;!this.flag();)if(++t+
e>53)throw N("a number is too long");return(2**t+this.get(t)-1)*(1<<e)+this.get(e)}vector(e,t){let n=this.get(5),i=[0,0,0];for(let s=e;s<t;s++){let o=this.get(n);i[s]=o>>>1^-(o&1)}return i}float(){return Jt.
setUint32(0,this.get(32)),Jt.getFloat32(0)}bytes(){let e=this.number(1);if(e*8>this.remaining)throw N("a value ends early");let t=new Uint8Array(e);for(let n=0;n<e;n++)t[n]=this.get(8);return t}},qe=class{data=[];length=0;put(e,t){
for(let n=e,i=t;i>0;i--,n=Math.floor(n/2)){let s=this.length>>>3;this.data[s]=(this.data[s]??0)|n%2<<(this.length++&7)}}flag(e){return this.put(Number(e),1),e}number(e,t){let n=Math.floor(e/2**t)+1,i=fe(
n)-1;this.put(2**i,i+1),this.put(n,i),this.put(e,t)}bytes(e){this.number(e.length,1);for(let t of e)this.put(t,8)}finish(){return Uint8Array.from(this.data)}};var je=251,xt=new Uint8Array(8),$e=new DataView(xt.buffer),Et=r=>Number.isSafeInteger(Number(r))?Number(r):r,Ye=class{constructor(e){this.data=e}data;at=0;byte(){let e=this.data[this.at++];if(e===void 0)
throw N("a value ends early");return e}take(e){if(e>this.data.length-this.at)throw N("a value ends early");return this.data.subarray(this.at,this.at+=e)}varint(){let e=this.byte();if(e<je)return e;let t=this.
take(2<<e-je);return t.length<=4?t.reduceRight((n,i)=>n*256+i,0):Et(t.reduceRight((n,i)=>n<<8n|BigInt(i),0n))}float(e){for(let t=0;t<e;t++)xt[t]=this.byte();return e===4?$e.getFloat32(0,!0):$e.getFloat64(
0,!0)}},ze=class{data=[];put(e){for(let t of e)this.data.push(t)}varint(e){if(e<je)return void this.data.push(Number(e));let[t,n]=[BigInt(e),0];for(;t>>BigInt(16<<n)>0n;)n++;this.data.push(je+n);for(let i=2<<
n;i>0;i--,t>>=8n)this.data.push(Number(t&255n))}float(e,t){t===4?$e.setFloat32(0,e,!0):$e.setFloat64(0,e,!0),this.put(xt.subarray(0,t))}};var Bn=1e18,Vn=1<<20,[Gt,Xt]=[new TextDecoder("utf-8",{ignoreBOM:!0}),new TextEncoder];function D(r,e,t){if(!r)throw new k("bad_request",`\`${e}\` must be ${t}`)}var nn=r=>typeof r=="object"&&r!==null;
function Pt(r){let e=Number(r.varint());if(e>Vn)throw N("a list is too long");return e}function Fn(r,e){let[t,n]=r?[-(1n<<BigInt(e-1)),1n<<BigInt(e-1)]:[0n,1n<<BigInt(e)],i=`a whole number from ${t} t\
o ${n-1n}`;return{read(s){if(e===8)return r?s.byte()<<24>>24:s.byte();let o=s.varint();return r?typeof o=="bigint"?Et(o>>1n^-(o&1n)):o%2?-(o+1)/2:o/2:o},write(s,o,a){D(typeof s=="bigint"||Number.isSafeInteger(
s),a,i);let l=BigInt(s);D(l>=t&&l<n,a,i),e===8?o.data.push(Number(l)&255):o.varint(r?l<0n?~l*2n+1n:l*2n:l)}}}var Zt=r=>({read:e=>e.float(r),write(e,t,n){if(typeof e!="number"||!(Math.abs(e)<=Bn))throw new k(
"bad_number",n);t.float(e,r)}}),At={read:()=>null,write:()=>{}},en={read:r=>r.take(Pt(r)),write(r,e,t){D(r instanceof Uint8Array,t,"a Uint8Array"),e.varint(r.length),e.put(r)}},Wn={UNIT:At,UNITSTRUCT:At,
BYTES:en,F32:Zt(4),F64:Zt(8),BOOL:{read:r=>r.byte()===1,write(r,e,t){D(typeof r=="boolean",t,"true or false"),e.data.push(Number(r))}},STR:{read:r=>Gt.decode(r.take(Pt(r))),write(r,e,t){D(typeof r=="s\
tring",t,"a string"),en.write(Xt.encode(r),e,t)}},CHAR:{read:r=>Gt.decode(r.take(Math.max(1,Math.clz32(~((r.data[r.at]??0)<<24))))),write(r,e,t){D(typeof r=="string"&&/^.$/su.test(r),t,"one character"),
e.put(Xt.encode(r))}}},Kn=r=>({read:e=>e.byte()?r.read(e):null,write(e,t,n){let i=e!=null;t.data.push(Number(i)),i&&r.write(e,t,n)}}),tn=r=>({read:e=>Array.from({length:Pt(e)},()=>r.read(e)),write(e,t,n){
D(Array.isArray(e),n,"an array"),t.varint(e.length);for(let i of e)r.write(i,t,`${n}[]`)}}),Qe=r=>({read:e=>r.map(t=>t.read(e)),write(e,t,n){D(Array.isArray(e)&&e.length===r.length,n,`an array of ${r.
length}`),r.forEach((i,s)=>i.write(e[s],t,`${n}[${s}]`))}}),Dn=r=>({read:e=>new Map(r.read(e)),write(e,t,n){D(e instanceof Map,n,"a Map"),r.write([...e],t,n)}}),Hn=r=>({read(e){let t={};for(let[n,i]of r)
t[n]=i.read(e);return t},write(e,t,n){D(nn(e),n,"an object");for(let[i,s]of r)s.write(e[i],t,`${n}.${i}`)}});function qn(r){let e=new Map(r.map(i=>[i.index,i])),t=new Map(r.map(i=>[i.name,i])),n=`one \
of ${[...t.keys()].join(", ")}`;return{read(i){let s=e.get(Number(i.varint()));if(!s)throw N("an enum has no such variant");return s.part?{[s.name]:s.part.read(i)}:s.name},write(i,s,o){let[a,l]=nn(i)?
Object.entries(i)[0]??[]:[i],u=t.get(a);D(u!==void 0,o,n),s.varint(u.index),u.part?.write(l,s,`${o}.${u.name}`)}}}function jn({format:r,types:e}){let t=new Map,n=i=>{if(typeof i=="string")return Wn[i]??
Fn(i.startsWith("I"),Number(i.slice(1)));if("OPTION"in i)return Kn(n(i.OPTION));if("SEQ"in i)return tn(n(i.SEQ));if("MAP"in i)return Dn(tn(Qe([n(i.MAP.KEY),n(i.MAP.VALUE)])));if("TUPLE"in i)return Qe(
i.TUPLE.map(n));if("TUPLESTRUCT"in i)return Qe(i.TUPLESTRUCT.map(n));if("TUPLEARRAY"in i)return Qe(new Array(i.TUPLEARRAY.SIZE).fill(n(i.TUPLEARRAY.CONTENT)));if("NEWTYPE"in i)return n(i.NEWTYPE);if("\
NEWTYPESTRUCT"in i)return n(i.NEWTYPESTRUCT);if("STRUCT"in i)return Hn(i.STRUCT.flatMap(l=>Object.entries(l)).map(([l,u])=>[l,n(u)]));if("ENUM"in i)return qn(Object.entries(i.ENUM).flatMap(([l,u])=>Object.
entries(u).map(([c,h])=>({index:Number(l),name:c,part:h==="UNIT"?null:n(h)}))));let[s,o]=[t.get(i.TYPENAME),e[i.TYPENAME]];if(s)return s;if(!o)throw N(`the schema lacks ${i.TYPENAME}`);let a={...At};return t.
set(i.TYPENAME,a),Object.assign(a,n(o))};return n(r)}var se=class{constructor(e,t=0){this.index=t;[this.name,this.usage,this.part]=[e.name,e.usage,jn(e)]}index;name;usage;part;decode(e){let t=new Ye(e),
n=this.part.read(t);if(t.at!==e.length)throw N(`\`${this.name}\` has bytes left over`);return n}encode(e,t=1/0){let n=new ze;if(this.part.write(e,n,this.name),n.data.length>t)throw new k("too_large",this.
name);return Uint8Array.from(n.data)}},H=class{all;named;constructor(e){this.all=e.map((t,n)=>new se(t,n)),this.named=new Map(this.all.map(t=>[t.name,t]))}at(e){let t=this.all[e];if(!t)throw N("a type\
 is not in the schema");return t}get(e,...t){let n=this.named.get(e);if(!n)throw new k("unknown_type",e);if(t.length>0&&!t.includes(n.usage))throw new k("undeclared",`${t.join(" or ")} for ${e}`);return n}};var M={ownership:0,parent:1,teleports:2,pose:3,player:4},Ae=1;function rn(r){let e=t=>t&&new se(t);return{types:new H(r.types),topics:new H(r.topics.map(t=>t.schema)),replies:r.topics.map(t=>e(t.reply)),
input:e(r.input),pulse:e(r.pulse),fromRoom:new se(r.to_client),toRoom:new se(r.to_server)}}var[Yn,zn,Qn,sn,on,Jn,Gn,Xn]=[.5,.5,1,4,10,2,.5,5],Tt=.5,T=()=>performance.now()/1e3,Ge=class{constructor(e,t,n){this.place=t;this.key=n;this.value=e??this.stored(i=>i.getItem(n))??null,this.isFound=e===
void 0&&this.value!==null}place;key;value;isFound;set(e){[this.value,this.isFound]=[e,!1],this.stored(t=>e===null?t.removeItem(this.key):t.setItem(this.key,e))}stored(e){try{return this.place&&typeof window==
"object"?e(window[this.place]):null}catch{return null}}};function Je(r){if(r.onclose=r.onerror=r.onmessage=null,r.readyState===WebSocket.CONNECTING)return void(r.onopen=()=>Je(r));r.readyState===WebSocket.
OPEN&&r.send(Uint8Array.of(gt)),r.close()}function Zn(r){return new Promise((e,t)=>{let n=s=>t(new k("bad_request",`\`account\` gave no token: ${String(s)}`)),i=setTimeout(n,on*1e3,"it took too long");
Promise.resolve().then(r).then(e,n).finally(()=>clearTimeout(i))})}var Xe=class{constructor(e,t){this.options=e;this.owner=t;let{server:n=typeof location=="object"?location.origin:"",game:i,room:s,queue:o,
watch:a,keep:l="browser"}=e;if(typeof WebSocket>"u")throw new k("bad_request","there is no WebSocket here; use Node.js 22, or 20 with --experimental-websocket");if(!/^https?:\/\/./.test(n))throw new k(
"bad_request","`server` must be an address such as http://127.0.0.1:7700");this.server=new URL(n.replace(/\/*$/,"/"));let u=`heronry ${this.server.href}`;this.identity=new Ge(e.identity,{browser:"loca\
lStorage",tab:"sessionStorage",nowhere:null}[l],u),this.resume=new Ge(e.resume,l==="nowhere"?null:"sessionStorage",`${u} ${JSON.stringify([i,s,o,a,e.private])}`)}options;owner;status="joining";room=null;player=null;place=null;schema=null;bytesReceived=0;server;identity;resume;fingerprint;socket=null;askAt=0;lostAt=1/0;giveUpAt=null;patience=on;sentAt=0;polledAt=0;hasPlayed=!1;poll(){
this.status!=="ended"&&(T()-this.polledAt>Tt&&this.polledAt+Tt<this.lostAt&&(this.lostAt=Math.max(this.lostAt,T()+Tt/2)),this.polledAt=T(),T()>=this.lostAt&&this.fail(new k("link_dropped")),T()>=this.
askAt&&this.ask(),T()>=this.sentAt+Gn&&this.send())}send(...e){if(this.socket?.readyState!==WebSocket.OPEN)return;let t=new Uint8Array(e.reduce((n,i)=>n+i.length,0));e.reduce((n,i)=>(t.set(i,n),n+i.length),
0),this.socket.send(t),this.sentAt=T()}get isCongested(){return(this.socket?.bufferedAmount??0)>16384}welcomed(e){[this.giveUpAt,this.patience,this.hasPlayed]=[null,e+Xn,!0],this.become("playing")}leave(){
if(this.status==="ended")return;let{socket:e,status:t,resume:{value:n}}=this,i=this.askAt===1/0&&!e;this.socket=null,this.fail(new k("left")),e?Je(e):n!==null&&!i&&this.withdraw(n,t==="queued")}async withdraw(e,t){
let n=await this.post(e,t).catch(()=>null);n?.ticket&&Je(this.dial(n.ticket))}become(e,t=null){this.status=e,this.owner.statusChanged(t)}async prepare(){let{game:e,version:t}=this.options,n=await kt(new URL(
`schema/${encodeURIComponent(e)}`,this.server));this.fingerprint={...n.fingerprint,wire:1,version:t??n.fingerprint.version},this.schema=rn(n)}post(e,t,n){let[{game:i,room:s,options:o,name:a,watch:l,queue:u,
party:c,link:h},f]=[this.options,this.identity.value],d={game:i,room:s,options:o,name:a,watch:l,queue:u,party:c,identity:f,resume:e,cancel:t,account:n,private:this.options.private,link:h&&n!==void 0&&
f!==null,fingerprint:this.fingerprint,websocket:!0};return kt(new URL("join",this.server),d)}async ask(){this.askAt=1/0,this.giveUpAt??=T()+this.patience;try{this.schema||await this.prepare();let e=this.
resume.value===null?await Zn(this.options.account):void 0;this.status!=="ended"&&this.admit(await this.post(this.resume.value,!1,e))}catch(e){this.fail(e instanceof k?e:new k(e instanceof TypeError&&this.
status==="joining"?"bad_request":"unreachable",String(e)))}}admit({room:e,player:t,identity:n,resume:i,place:s,ticket:o}){if(this.status==="ended"){o!==null?Je(this.dial(o)):e===null&&i!==null&&this.withdraw(
i,!0);return}this.hasPlayed&&e!==this.room&&this.owner.move(),this.identity.set(n??(this.options.link?null:this.identity.value)),this.resume.set(i);let a=s!==this.place;if([this.room,this.player,this.
place]=[e,t,s],o!==null)return this.open(o);[this.askAt,this.giveUpAt]=[T()+(e===null?zn:Qn),null];let l=e===null?"queued":"in_line";(a||l!==this.status)&&this.become(l)}dial(e){return new WebSocket(new URL(
`.${e}`,this.server).href.replace(/^http/,"ws"))}open(e){let t=this.socket=this.dial(e);t.binaryType="arraybuffer",this.lostAt=T()+sn,t.onclose=t.onerror=()=>this.fail(new k("link_dropped")),t.onmessage=
({data:n})=>{let i=new Uint8Array(n);this.bytesReceived+=i.length,this.lostAt=T()+(this.status==="playing"?Jn:sn);try{if(i[0]===gt)throw k.parse(new TextDecoder().decode(i.subarray(1)));i[0]!==void 0&&
this.owner.read(i[0],i.subarray(1))}catch(s){if(!(s instanceof k))throw s;this.fail(s)}this.poll()}}fail(e){if(this.status==="ended")return;let{socket:t}=this;[this.socket,this.lostAt]=[null,1/0],t&&(t.
onclose=t.onerror=t.onmessage=null,t.close());let n=!this.hasPlayed&&e.reason!=="left",i=!e.isPassing&&(this.resume.isFound||["seat_gone","match_over","room_closed"].includes(e.reason)),s=this.resume.
value!==null&&this.options.resume===void 0&&i?this.resume:this.identity.isFound&&["bad_token","erased"].includes(e.reason)?this.identity:null;n&&s?(s.set(null),this.askAt=T()):!e.isPassing||T()>=(this.
giveUpAt??1/0)||this.status==="joining"&&e.reason==="unreachable"?(e.isPassing||this.resume.set(null),this.become("ended",e)):this.status==="playing"?(this.askAt=T(),this.become("resuming",e)):this.askAt=
T()+Yn}};var F=[0,0,0],oe=(r,e,t=1)=>[r[0]+e[0]*t,r[1]+e[1]*t,r[2]+e[2]*t],X=(r,e)=>oe(F,r,e);function St([r,e,t,n],i=[0,0,0,1]){let s=Math.sqrt(r*r+e*e+t*t+n*n);return s>0?[r/s,e/s,t/s,n/s]:i}function Rt(r,e){
let t=[0,0,0,Math.cos(e/2)];return t[r]=Math.sin(e/2),t}var Pe=([r,e,t,n],[i,s,o,a])=>[n*i+r*a+e*o-t*s,n*s-r*o+e*a+t*i,n*o+r*s-e*i+t*a,n*a-r*i-e*s-t*o],an=([r,e,t,n])=>[-r,-e,-t,n];function Ot(r,e,t){
if(e===F)return r;let n=Math.hypot(...e);return n===0?r:Pe([...X(e,Math.sin(n*t/2)/n),Math.cos(n*t/2)],r)}function Te(r,e){let[t,n,i,s]=Pe(e.rotation,an(r.rotation)),o=Math.hypot(t,n,i),a=o<1e-8?F:X([
t,n,i],(s<0?-2:2)*Math.atan2(o,Math.abs(s))/o);return{position:oe(e.position,r.position,-1),turn:a}}function Se(r,e,t){return!e||t<=0?r:{position:oe(r.position,e.position,t),rotation:Ot(r.rotation,e.turn,
t)}}var Ze=(r,e,t)=>Se(r,Te(r,e),t);function ln(r,e){let[t,n,i]=Pe(Pe(r.rotation,[...e.position,0]),an(r.rotation));return{position:oe(r.position,[t,n,i]),rotation:Pe(r.rotation,e.rotation)}}function me(r,e){let t=e-r.tick;return{position:oe(r.position,r.velocity,t),rotation:Ot(r.rotation,r.spin,t)}}var _t=({position:r,rotation:e},t)=>({tick:t,position:r,rotation:e,velocity:F,spin:F}),[er,
tr,un]=[1,2,3],ae=Math.fround,de=class{originAxes;axes;fine;coarse;perTick;angleBits;angleStep;originStep;constructor(e){let t=ae(e.view_radius??1),n=i=>({step:i,bits:Math.min(40,1+fe(Math.floor(ae(ae(
ae(t*ae(1.36))/i)+4))))});this.axes=e.space==="2d"?2:3,this.originAxes=e.view_radius===null?0:this.axes,this.fine=n(ae(e.precision)),this.coarse=n(ae(e.far_precision)),this.perTick=2.5/e.tick_rate,this.
angleBits=Math.min(20,Math.max(2,e.angle_bits)),this.angleStep=2*Math.PI/2**this.angleBits,this.originStep=t/8}read(e,t,n,i){let s=e.flag()?e.number(3)+1:0,o=e.get(2);if(o===un&&s===0)return _t(this.exact(
e),t);if(o===un){if(!i)throw N("a turn has no track");let f=t-s+1,d=oe(i.position,i.velocity,f-i.tick);return{tick:f,position:d,rotation:this.rotation(e,F),velocity:i.velocity,spin:this.spin(e)}}let{step:a,
bits:l}=o===er?this.coarse:this.fine,u=e.vector(0,this.axes),c=f=>ie(e.get(l),l,Math.trunc(n[f]*this.originStep/a-u[f]*this.perTick*s)),h=o===tr?e.vector(0,this.axes):[c(0),c(1),this.axes===3?c(2):0];
return{tick:t-s,position:X(h,a),rotation:this.rotation(e,u),velocity:X(u,a*this.perTick),spin:this.spin(e)}}rotation(e,[t,n]){if(e.flag())return Rt(this.axes===2?2:1,e.get(this.angleBits)*this.angleStep);
if(this.axes===2)return St([0,0,n,Math.sqrt(t*t+n*n)+t],[0,0,1,0]);let[i,s]=[e.get(2),this.angleBits+1],o=[0,0,0,0];for(let a=1;a<4;a++)o[(i+a)%4]=ie(e.get(s),s,0)*Math.SQRT1_2/(2**this.angleBits-1);return o[i]=
Math.sqrt(Math.max(0,1-Math.hypot(...o)**2)),St(o)}spin(e){return e.flag()?X(e.vector(this.axes===2?2:0,3),this.angleStep*this.perTick):F}exact(e){let t=[e.float(),e.float(),this.axes===3?e.float():0],
n=()=>e.flag()?e.float():0;return{position:t,rotation:this.axes===2?Rt(2,e.float()):[n(),n(),n(),n()]}}};var et=class{constructor(e,t){this.id=e;this.view=t}id;view;values=new Map;trail=null;source="stated";slot=-1;written=null;predicted=null;value(e){let t=this.written?.get(e);return t?t.value:this.values.
get(e)?.value}get(e){let[t,n]=[this.predicted?.value(e),this.view.types.get(e)];return t===void 0?this.value(n.index):t}has(e){return this.get(e)!==void 0}get components(){return Object.fromEntries([...this.
values.keys()].map(e=>[this.view.types.at(e).name,this.value(e)]))}get localPose(){let e=this.written?.get(M.pose)?.value,t=this.view.drawing();return e??this.predicted?.pose()??(t&&this.trail?.drawn(
t))??this.newestPose}get pose(){let e=this.localPose;for(let t=this.parent,n=0;e&&t&&n<64;t=t.parent,n++){let i=t.localPose;i&&(e=ln(i,e))}return e}get newestPose(){return this.trail&&me(this.trail.newest,
this.view.tick)}get velocity(){return X(this.trail?.newest.velocity??F,this.view.tickRate)}get parent(){return this.view.entities.get(this.value(M.parent))??null}get player(){return this.value(M.player)??
null}get owner(){return this.value(M.ownership)?.seat??this.player?.seat??null}get isBody(){return this.value(M.ownership)?.body??!1}};var le=class{constructor(e){this.newest=e;this.tracks=[e]}newest;tracks;slip=null;fadedAt=0;follow(e,t){let n=t&&e.tick-t.gap<t.tick?this.drawn(t):null,{tracks:i}=this;for(;(i.at(-1)?.tick??-1)>=e.tick;)
i.pop();for(i.push(this.newest=e);(i[1]?.tick??1/0)<=(t?.tick??e.tick);)i.shift();t&&n&&([this.slip,this.fadedAt]=[Te(this.known(t),n),t.tick+t.blend])}drawn(e){return Se(this.known(e),this.slip,Math.
min(1,(this.fadedAt-e.tick)/e.blend))}known({tick:e,gap:t}){let n=this.tracks.findLastIndex(a=>a.tick<=e),[i,s=null]=[this.tracks[n],this.tracks[n+1]];if(!i)return me(s??this.newest,(s??this.newest).tick);
if(!s||s.tick-e>=t)return me(i,e);let o=Math.max(s.tick-t,i.tick);return Ze(me(i,o),s,(e-o)/(s.tick-o))}};var[cn,It,nr]=[0,2,3],[Ut,nt]=[-1,-2],tt=class{types=new H([]);tickRate=0;tick=0;drawing=()=>null;entities=new Map;changes=[];slots=new Map;beginAgain(){this.slots.clear();for(let e of this.entities.values())
e.source==="stated"&&(e.source="stale")}dropStale(){for(let e of this.entities.values())e.source==="stale"&&this.remove(e)}clear(){for(let e of this.entities.values())this.remove(e)}add(e){let t=new et(
e,this);return this.entities.set(e,t),this.changes.push([t,Ut]),t}remove(e){!e||this.entities.get(e.id)!==e||(this.entities.delete(e.id),this.vacate(e),this.changes.push([e,nt]))}set(e,t,n,i){let[s,o]=[
e.values.get(t),i?this.types.at(t).decode(i):void 0];s&&s.tick>n||((t===M.teleports||t===M.parent)&&s?.value!==o&&(e.trail&&=new le(e.trail.newest)),i?e.values.set(t,{tick:n,value:o}):e.values.delete(
t),n>=(e.written?.get(t)?.accepted??1/0)&&e.written?.delete(t),this.changes.push([e,t]))}apply(e,t,n,i,s){let o=e.number(2)+6;for(;e.remaining>=8;){let a=e.get(o),l=e.get(2);if(l===nr){this.remove(this.
slots.get(a));continue}let u=l===It?this.enter(a,e.number(10)):this.slots.get(a);if(!u)throw N("a row is for an empty slot");if(l===cn||e.flag()){let c=t.read(e,n,i,u.trail?.newest);u.trail?u.trail.follow(
c,s):u.trail=new le(c)}else l===It&&(u.trail=null);l!==cn&&this.readValues(e,u,n,l===It)}}readValues(e,t,n,i){let s=fe(this.types.all.length-1),o=i&&t.values.size>0?new Set(t.values.keys()):null;for(;e.
flag();){let a=e.get(s);o?.delete(a),e.flag()?this.set(t,a,n,e.bytes()):e.flag()?t.values.has(a)||t.values.set(a,{tick:0,value:void 0}):this.set(t,a,n,null)}o?.forEach(a=>this.set(t,a,n,null))}enter(e,t){
let n=this.slots.get(e);n?.id!==t&&this.remove(n);let i=this.entities.get(t)??this.add(t);return this.vacate(i),i.slot=e,i.source="stated",this.slots.set(e,i),i}vacate(e){this.slots.get(e.slot)===e&&this.
slots.delete(e.slot)}};var ye=class{view=new tt;topics=null;listeners=new Map;get entities(){return[...this.view.entities.values()].filter(e=>e.id!==Ae)}entity(e){return this.view.entities.get(e)??null}get roster(){return this.
entities.flatMap(e=>e.player??[]).sort((e,t)=>e.seat-t.seat)}resource(e){return this.view.entities.get(Ae)?.get(e)}get resources(){return this.view.entities.get(Ae)?.components??{}}get tickRate(){return this.
view.tickRate}get viewTick(){return this.view.drawing()?.tick??this.view.tick}onEnter(e){return this.announceChanges(),this.entities.forEach(t=>e(t)),this.listen("enter",e)}onLeave(e){return this.listen(
"leave",e)}onChange(e,t){this.announceChanges();for(let n of this.entities)n.has(e)&&t(n.get(e),n);return this.listen(`change ${e}`,t)}onResource(e,t){return this.resource(e)!==void 0&&t(this.resource(
e)),this.listen(`change ${e}`,t)}onMessage(e,t){return this.topics?.get(e),this.listen(`message ${e}`,t)}listen(e,t){let n=this.listeners.get(e)??new Set;return this.listeners.set(e,n.add(t)),()=>{n.delete(
t)}}emit(e,...t){for(let n of[...this.listeners.get(e)??[]])try{n(...t)}catch(i){queueMicrotask(()=>{throw i})}}announceChanges(){let{changes:e,types:t}=this.view;if(e.length!==0){this.view.changes=[];
for(let[n,i]of e)i!==Ut&&i!==nt?this.emit(`change ${t.at(i).name}`,n.value(i),n):n.id!==Ae&&this.emit(i===nt?"leave":"enter",n)}}};var[hn,Mt]=[200,64],[rr,ir]=[16,1100],rt=2n**64n-1n;function pn(r,e){if(!r)return{newest:e,earlier:0n};let t=e-r.newest&65535;return t===1&&r.earlier===rt?{newest:e,earlier:rt}:{newest:e,earlier:t>64?
0n:(r.earlier<<1n|1n)<<BigInt(t-1)&rt}}var Re=class{constructor(e){this.used=e}used;stamped=[];fresh=[];press(e,t){if(this.stamped.length+this.fresh.length===rr)throw new k("pulses_waiting");this.fresh.
push({bytes:e,viewTick:t})}stamp(e){for(let{bytes:t,viewTick:n}of this.fresh.splice(0)){let i=Math.max(e,(this.stamped.at(-1)?.tick??0)+1);this.stamped.push({tick:i,lag:Math.max(0,i-n),bytes:t})}}confirm(e){
this.used+=this.stamped.splice(0,ie(e,8,this.used)-this.used).length}};function fn(r,e,t,n){let i=new qe,s=({tick:o,lag:a,bytes:l})=>{i.flag(!0),i.put(o,16),i.number(Math.min(65535,Math.round(a*64)),8),
i.bytes(l)};if(i.put(r*2,9),i.flag(e!==null),e&&(i.put(e.newest,16),i.flag(e.earlier!==rt)))for(let o of[0n,32n])i.put(Number(BigInt.asUintN(32,e.earlier>>o)),32);if(t.forEach(s),i.flag(!1),i.flag(n.stamped.
length>0)){i.put(n.used,8);for(let o of n.stamped)(i.length>>3)+Mt+8<ir&&s(o);i.flag(!1)}return i.finish()}var sr=5,or=2<<20,it=class{constructor(e){this.rate=e}rate;spent=0;at=0;left(e){return this.rate.burst-Math.max(0,this.spent-(e-this.at)*this.rate.refill)}take(e){let t=this.left(e)-1;return t>=0&&([this.
spent,this.at]=[this.rate.burst-t,e]),t>=0}},Oe=({request:r})=>"Transfer"in r?r.Transfer:null,st=class{open=new Map;last=0;sent=0;lanes=[];size=0;restart({caps:e,handled:t}){this.lanes.length===0&&(this.
lanes=e.map(({rate:n})=>({asked:new it(n),answered:new it(n),inFlight:0}))),[this.last,this.sent]=[Math.max(this.last,t),t];for(let n of this.lanes)n.inFlight=0;for(let n of this.open.values())n.lane.
inFlight+=+(n.number<=t)}spend(e,t){let n=this.lanes[e?e.index+1:0];if(!n?.asked.take(t))throw e?new k("message_rate",e.name):new k("request_rate");return n}push(e,t,n){let i=64+("Send"in t?t.Send.bytes.
length:"Call"in t?t.Call.bytes.length:0);if(this.size+i>or)throw new k("too_slow");this.size+=i;let[s,o]=[++this.last,"Call"in t?n+sr:1/0];return new Promise((a,l)=>this.open.set(s,{number:s,request:t,
lane:e,size:i,deadline:o,resolve:a,reject:l}))}*take(e,t){for(let n=this.sent+1;n<=this.last;n++){let i=this.open.get(n);if(i){if(i.lane.answered.left(e)<i.lane.inFlight+1||t(i))return;this.sent=n,i.lane.
inFlight++,yield i}}}finish(e,t,n){let i=this.open.get(e);if(i)return this.open.delete(e),this.size-=i.size,e<=this.sent&&(i.lane.inFlight--,i.lane.answered.take(n)),"Ok"in t?i.resolve(t.Ok):i.reject(
"Err"in t?k.from(t.Err):t),i}fail(e,t,n=()=>!0){for(let i of this.open.values())n(i)&&this.finish(i.number,typeof e=="string"?new k(e):e,t)}};var ar=16,[lr,ur]=[512,4],ot=class{constructor(e,t,n,i){this.welcome=e;this.view=t;this.pulses=n;this.knownAt=i;this.clock=new De(e,i),this.viewClock=new He(e,i),this.codec=new de(e.motion),this.knownTick=
t.tick=e.tick,t.tickRate=e.motion.tick_rate,t.beginAgain()}welcome;view;pulses;knownAt;clock;inputs=[];knownTick;isSettled=!1;excerpt=[];viewClock;codec;ack=null;unacked=0;drawing(e){return this.welcome.
is_event_mode?null:this.viewClock.drawing(this.view.tick,e)}hearOf(e,t){e>this.knownTick&&([this.knownTick,this.knownAt]=[e,t])}leastTick(e){return this.knownTick+(this.welcome.is_event_mode?Math.floor(
(e-this.knownAt)*this.view.tickRate):0)}readFrame(e,t){let n=new pe(t);this.ack=pn(this.ack,n.get(17)>>1),this.unacked++;let i=ie(n.get(16),16,this.leastTick(e));i>this.view.tick&&this.viewClock.frame(
this.view.tick=i,e),this.hearOf(i,e),n.flag()&&this.clock.echo(e,n.get(8),i-n.number(0)),n.number(1);let s=n.flag();n.flag()&&this.pulses.confirm(n.get(8));let o=this.codec.originAxes>0?n.vector(0,this.
codec.originAxes):F;return this.view.apply(n,this.codec,i,o,this.drawing(e)),s}packet(e,t,n){let{is_event_mode:i}=this.welcome;if(!t&&this.unacked<ar||i&&this.unacked===0)return null;let[s,o,{inputs:a}]=[
t&&!i,this.clock.stamp,this];if(s&&this.pulses.stamp(o),s&&n){for(;(a.at(-1)?.tick??-1)>=o;)a.pop();a.push({tick:o,lag:Math.max(0,o-(this.drawing(e)?.tick??o)),bytes:n})>lr&&a.shift()}return this.unacked=
0,fn(this.clock.send(e,s),this.ack,a.slice(-ur),this.pulses)}};var[cr,dn,hr,pr]=[256,65536,32,16384],mn=32,yn=r=>[...r.values()].reduce((e,{bytes:t})=>e+t.length+mn,mn),at=class{constructor(e,t,n){this.view=e;this.requests=t;this.onRefused=n}view;requests;onRefused;queue=[];merging=new Map;inFlight=[];accepted=[];bucket={
tokens:0,tick:0};get isIdle(){return this.queue.length+this.inFlight.length===0}add(e,t,n,i){let s=t==="Change"?this.merging.get(e):void 0,o=new Map([...s?.values??[],...n]);if(yn(o)>dn)throw new k("t\
oo_large","one entity's write");if(!s&&this.queue.length>=pr)throw new k("write_rate");let a=Object.assign(s??{entity:e,act:t,after:this.requests.last},{values:o,seen:i});s||this.queue.push(a),t==="Ch\
ange"?this.merging.set(e,a):this.seal(e);for(let[l,u]of n)(e.written??=new Map).set(l,u),this.view.changes.push([e,l])}seal(e){this.merging.delete(e)}granted(e,t){for(let n of this.queue)n.entity.id===
e&&(n.seen=t)}holdsBack(e){let t=Oe(e)?.[0],n=s=>s.after<e.number&&(typeof s.act=="object"||s.entity.id===t),i=this.queue.length>0?this.changingHands():null;return this.inFlight.some(s=>s.some(n))||this.
queue.some(s=>n(s)||s.after<e.number&&!i?.(s))}changingHands(){let e=new Map;for(let t of[...this.requests.open.values()].reverse())e.set(Oe(t)?.[0],t.number);return t=>(e.get(t.entity.id)??1/0)<=t.after}take({
writes:e},t){if(this.queue.length===0||this.inFlight.length===hr)return null;let n=Math.min(e.burst,this.bucket.tokens+Math.max(0,t-this.bucket.tick)*e.refill),i=Math.min(cr,Math.floor(n)-this.inFlight.
reduce((l,u)=>l+u.length,0)),[s,o]=[[],this.changingHands()],a=0;return this.queue=this.queue.filter(l=>s.length>=i||o(l)||(a+=yn(l.values))>dn?!0:(this.merging.get(l.entity)===l&&this.seal(l.entity),
!s.push(l))),s.length===0?null:(this.inFlight.push(s),s.map(({entity:l,act:u,seen:c,values:h})=>({id:l.id,seen:c,act:u,values:[...h].sort(([f],[d])=>f-d).map(([f,{bytes:d}])=>[f,d])})))}answer({tick:e,
tokens:t,judged:n,refused:i}){let[s,o]=[this.inFlight.shift()??[],new Map(i)];this.bucket={tokens:t,tick:e},this.sendAgain(s.splice(n)),s.forEach((a,l)=>{let u=o.get(l);if(u!==void 0)return this.refuse(
a,k.from(u));a.act==="Despawn"&&this.withdraw(a.entity);for(let c of a.values.values())c.accepted=e;this.unshow(a,c=>(a.entity.values.get(c)?.tick??0)>=e),this.accepted.push({tick:e,write:a})})}caughtUp(e){
let t=this.accepted.findIndex(n=>n.tick>e);for(let{write:n}of this.accepted.splice(0,t<0?1/0:t))this.unshow(n),this.withdraw(n.entity)}restart({write_tokens:e,tick:t}){this.bucket={tokens:e,tick:t},this.
sendAgain(this.inFlight.splice(0).flat())}abandon(e){let t=[...this.inFlight.flat(),...this.queue];[this.inFlight,this.queue,this.accepted]=[[],[],[]],this.merging.clear();for(let n of t)this.refuse(n,
e)}sendAgain(e){for(let{entity:t,values:n}of e.filter(i=>i.act==="Change"))for(let[i,s]of n)t.written?.get(i)!==s&&n.delete(i);this.queue.unshift(...e.filter(t=>t.act!=="Change"||t.values.size>0))}refuse(e,t){
this.unshow(e),typeof e.act=="object"&&this.withdraw(e.entity),(e.act!=="Despawn"||t.reason!=="gone")&&this.onRefused(e.entity,t)}unshow({entity:e,values:t},n=()=>!0){for(let[i,s]of t)e.written?.get(i)===
s&&n(i)&&e.written.delete(i)&&this.view.changes.push([e,i])}withdraw(e){e.source==="foreseen"&&this.view.remove(e)}};var[fr,dr]=[1,65536],lt=class{constructor(e,t,n,i){this.schema=t;this.view=n;this.owner=i;this.writes=new at(n,this.requests,(s,o)=>i.emit("writeRefused",s,o)),this.had=e.kept_before,this.session=this.
begin(e,new Re(e.pulses))}schema;view;owner;session;requests=new st;writes;nextId=0;had;carried=0;owed=null;resume(e){let t=e.epoch!==this.session.welcome.epoch;t&&(this.writes.abandon(new k("room_res\
tored")),this.view.clear()),this.session=this.begin(e,t?new Re(e.pulses):this.session.pulses)}begin(e,t){if([this.nextId,this.carried]=[Math.max(this.nextId,e.next_id),e.kept_before],this.writes.restart(
e),this.requests.restart(e),this.had<this.carried){this.had=this.carried;for(let n of this.requests.open.keys())n<=e.handled&&this.requests.finish(n,{Ok:new Uint8Array},T());this.owner.emit("notice",new k(
"messages_lost"))}return new ot(e,this.view,t,T())}tell(e){this.owner.send([zt],this.schema.toRoom.encode(e))}read(e,t){let{session:n,view:i,writes:s,owner:o,schema:{topics:a}}=this;if(t!==null&&("Ans\
wer"in e||"Message"in e)){if((this.owed??={since:T(),bytes:0}).bytes+=t+64,++this.carried<=this.had)return;this.had=this.carried}if("Settled"in e)n.isSettled||i.dropStale(),n.isSettled=!0,s.caughtUp(e.
Settled);else if("Large"in e){let{id:l,kind:u,tick:c,bytes:h}=e.Large,f=i.entities.get(l);f?.values.has(u)&&i.set(f,u,c,h),this.tell("LargeReceived")}else if("Written"in e)n.hearOf(e.Written.tick,T()),
s.answer(e.Written);else if("Answer"in e){let{number:l,tick:u,result:c}=e.Answer;n.hearOf(u,T());let h=this.requests.finish(l,c,T()),f=h&&Oe(h);f?.[1]==="Claim"&&"Ok"in c&&s.granted(f[0],u)}else if("M\
essage"in e){let l=a.at(e.Message.topic);o.emit(`message ${l.name}`,l.decode(e.Message.bytes),e.Message.from)}else if("Call"in e){let l=a.at(e.Call.topic);o.answer(e.Call.number,l.name,l.decode(e.Call.
bytes))}else"Asked"in e?o.answer(e.Asked.number,null,i.entities.get(e.Asked.id)??null,e.Asked.by):"Excerpt"in e?(n.excerpt.push(e.Excerpt.bytes),e.Excerpt.is_last&&o.emit("excerpt",Uint8Array.from(n.excerpt.
splice(0).flatMap(l=>[...l])))):"Notice"in e?o.emit("notice",k.from(e.Notice)):"Announcement"in e&&o.emit("announcement",e.Announcement)}flush(e){let{requests:t,writes:n,session:i}=this;for(;;){for(let{
number:o,request:a}of t.take(T(),l=>n.holdsBack(l)))this.tell({Request:[o,a]});let s=e&&n.take(i.welcome,i.leastTick(T()));if(!s)break;this.tell({Write:s})}}poll(e,t){let n=T();e&&this.requests.fail("\
timeout",n,s=>s.deadline<=n),this.flush(e),this.owed&&(n>=this.owed.since+fr||this.owed.bytes>=dr)&&(this.owed=null,this.tell({Received:this.carried}));let i=this.session.packet(n,e,t);i&&this.owner.send(
[G],i)}};var ut=class extends ye{ready;ending=null;link;stay=null;input=null;prediction=null;handlers=new Map;early=[];settle=null;timer;own={body:0,player:0};constructor(e){super(),this.link=new Xe(e,{read:(t,n)=>this.
read(t,n),move:()=>this.move(),statusChanged:t=>this.statusChanged(t)}),this.ready=new Promise((t,n)=>this.settle=i=>i?n(i):t()),this.ready.catch(()=>{}),this.view.drawing=()=>this.stay?.session.drawing(
T())??null,this.poll()}get status(){return this.link.status}get room(){return this.link.room}get place(){return this.link.place}get seat(){return this.stay?.session.welcome.seat??null}get playerId(){return this.
link.player}get identity(){return this.link.identity.value}get resumeToken(){return this.link.resume.value}get space(){return this.stay?.session.welcome.motion.space??null}get roundTripMs(){let e=this.
stay?.session.clock.roundTrip??null;return e===null?null:e*1e3}get bytesReceived(){return this.link.bytesReceived}get body(){let e=this.entity(this.own.body);return e?.isBody&&e.owner===this.seat?e:null}get player(){
return this.entity(this.own.player)}on(e,t){return this.listen(e,t)}answer(e,t){this.handlers.set(e,t)}consent(e){this.handlers.set(null,e)}leave(){this.status==="playing"&&this.stay?.flush(!0),this.link.
leave()}get schema(){if(!this.link.schema)throw this.ending??new k("link_dropped","await `ready` first");return this.link.schema}poll(){this.link.poll();let e=this.status==="playing"&&!this.link.isCongested?
this.stay:null,t=e?.session.clock.advance(T())??!1;t&&!this.early&&this.emit("tick"),e?.poll(t,this.input),clearTimeout(this.timer);let n=e?e.session.clock.nextInput-T():.05;this.status!=="ended"&&(this.
timer=setTimeout(()=>this.poll(),Math.ceil(Y(n,0,.25)*1e3))),e&&this.prediction?.advance(e.session),this.announceChanges()}read(e,t){let n=!1;if(e===G&&t[0]!==Fe)n=this.status==="playing"&&(this.stay?.
session.readFrame(T(),t)??!1);else{let i=this.schema.fromRoom.decode(e===G?t.subarray(1):t);"Welcome"in i?this.welcome(i.Welcome):this.status==="playing"&&this.stay?.read(i,e===G?null:t.length)}for(let[
i,s]of this.view.changes)s===M.ownership&&i.isBody&&i.owner===this.seat?this.own.body=i.id:s===M.player&&i.player?.seat===this.seat&&(this.own.player=i.id);n&&this.stay&&this.prediction?.reconcile(this.
stay.session,this.body,this.view.tick),this.stay?.session.isSettled&&this.becomeReady(null),this.poll()}becomeReady(e){this.settle&&(this.settle(e),this.settle=null,setTimeout(()=>{let{early:t}=this;this.
early=null,t?.forEach(n=>n())}))}whenReady(e){this.early?this.early.push(e):e()}welcome(e){[this.view.types,this.topics]=[this.schema.types,this.schema.topics],this.prediction?.stop(),this.stay?.resume(
e),this.stay??=new lt(e,this.schema,this.view,{send:(...t)=>this.link.send(...t),emit:(t,...n)=>this.whenReady(()=>this.emit(t,...n)),answer:(t,n,...i)=>this.whenReady(()=>{this.reply(t,n,i)})}),this.
link.welcomed(We(e.seat_hold))}async reply(e,t,n){let[i,s]=[this.stay?.session,this.handlers.get(t)],o={Err:"the client does not answer that"};try{let a=await s?.(...n),l=t===null?null:this.schema.topics.
get(t).index,u=l===null?a&&new Uint8Array:s&&this.schema.replies[l]?.encode(a,i?.welcome.caps[l+1]?.bytes);u instanceof Uint8Array&&(o={Ok:u})}catch(a){o={Err:(a instanceof Error?a.message:String(a)).
slice(0,200)}}this.stay?.session===i&&this.stay?.tell({Reply:[e,o]})}abandon(e){this.stay?.requests.fail(e,T()),e.reason!=="left"&&this.stay?.writes.abandon(e),this.prediction?.stop()}move(){this.abandon(
new k("moved")),this.stay=null,this.view.clear(),this.announceChanges(),this.emit("moved")}statusChanged(e){e&&this.status==="ended"?(clearTimeout(this.timer),this.abandon(this.ending=e),this.becomeReady(
e)):e&&this.stay?.requests.fail(e,T(),({request:t})=>!("Send"in t)),this.emit("status",this.status,e)}};var[mr,yr,br]=[.25,2,.1],wr=2,ct=class{constructor(e,t,n,i){this.step=e;this.names=t;this.schema=n;this.now=i}step;names;schema;now;body=null;state=null;before=null;base=0;teleports;run={tick:0,pulses:0};slip=null;slippedAt=0;reconcile(e,t,n){
let[i,s]=[this.state,t?.value(M.teleports)],o=t!==this.body||s!==this.teleports;this.stop();let a=t?.newestPose,l=this.names.map(c=>[c,t?.get(c)]);if(!t||!a||l.some(([,c])=>c===void 0))return;[this.body,
this.teleports,this.base,this.before]=[t,s,n,a],this.state={tick:n,pose:a,components:Object.fromEntries(l),pulses:e.pulses.used},this.catchUp(e,i?.tick??n);let u=i&&!o?Te(this.state.pose,this.smoothed(
i.pose)):null;[this.slip,this.slippedAt]=[u&&Math.hypot(...u.position)<wr?u:null,this.now()],t.predicted={pose:()=>this.pose(e)??a,value:c=>this.state?.components[c]}}stop(){this.body&&(this.body.predicted=
null),this.body=this.state=null}catchUp({inputs:e,pulses:t,welcome:n},i){let s=n.motion.tick_rate;for(;this.state&&this.state.tick<Math.min(i,this.base+yr*s);){let{state:o,run:a}=this,l=o.tick+1,u=e.findLast(
w=>w.tick<=l),c=t.stamped[o.pulses-t.used],h=c&&c.tick<=l?c:null,f=o.pulses+ +(h!==null),d={pose:{position:[...o.pose.position],rotation:[...o.pose.rotation]},components:this.names.length>0?structuredClone(
o.components):{},input:u&&l-u.tick<=mr*s?this.schema.input?.decode(u.bytes):null,pulse:h&&this.schema.pulse?.decode(h.bytes),seconds:1/s,tick:l,isRepeat:h?f<=a.pulses:l<=a.tick};[a.tick,a.pulses]=[Math.
max(a.tick,l),Math.max(a.pulses,f)],this.step(d),[this.before,this.state]=[o.pose,{tick:l,pose:d.pose,components:d.components,pulses:f}]}}advance(e){let t=this.now();this.catchUp(e,Math.floor(e.clock.
tick(Math.min(t,e.clock.nextInput-1e-6))))}pose(e){return this.advance(e),!this.state||!this.before?null:this.smoothed(Ze(this.before,this.state.pose,Y(e.clock.tick(this.now())-this.state.tick,0,1)))}smoothed(e){
return Se(e,this.slip,1-(this.now()-this.slippedAt)/br)}};var[gr,vr]=[61440,1100],kr=3;async function xr(r){let e=new ht(r);return await e.ready,e}var ht=class extends ut{setInput(e){this.input=this.forInputs(this.schema.input,"input").encode(e,hn)}pulse(e){
this.seated.session.pulses.press(this.forInputs(this.schema.pulse,"pulse").encode(e,Mt),this.viewTick)}predict(e,t=[]){t.forEach(n=>this.schema.types.get(n)),this.prediction?.stop(),this.prediction=new ct(
e,t,this.schema,T)}write(e,t,n){this.change(e,"Change",[this.written(this.schema.types.get(t,"writable","creatable"),n)])}writePose(e,t){this.change(e,"Change",[this.written(this.schema.types.at(M.pose),
t)])}spawn(e,t,{pose:n,shared:i=!1}={}){let[s,o]=[this.seated,this.schema.types.get(e,"creatable")],a=[this.written(o,t),...n?[this.written(this.schema.types.at(M.pose),n)]:[]],l=this.view.add(s.nextId++);
l.source="foreseen",l.trail=n?new le(_t(n,0)):null,i||l.values.set(M.ownership,{tick:0,value:{seat:this.seat,body:!1}});try{s.writes.add(l,{Spawn:{kind:o.index,is_shared:i}},a,s.session.knownTick)}catch(u){
throw this.view.remove(l),u}return l}despawn(e){this.change(e,"Despawn",[])}claim(e){return this.transfer(e,"Claim")}release(e){return this.transfer(e,"Release")}give(e,t){return this.transfer(e,{Give:t})}async call(e,t){
let[n,i]=[this.playing,this.schema.topics.get(e,"call_to_room")],s=i.encode(t,n.session.welcome.caps[i.index+1]?.bytes);return this.schema.replies[i.index]?.decode(await this.request(n,i,{Call:{topic:i.
index,view_tick:this.viewTick,bytes:s}}))}send(e,t,n="Server"){let s=(async()=>{let{codec:o,request:a}=this.sending(e,t,n,1/0);await this.request(this.seated,o,a)})().catch(o=>{throw o instanceof k&&o.
reason==="left"&&s.catch(()=>{}),o});return s}sendUnreliable(e,t,n="Server"){let{codec:i,request:s}=this.sending(e,t,n,vr),o=this.schema.toRoom.encode({Request:[0,s]}).subarray(kr);this.playing.requests.
spend(i,T()),this.link.isCongested||this.link.send([G,Fe],o)}say(e,t="All"){return this.send("Say",{channel:t,text:e})}get isCaughtUp(){return!this.stay||this.stay.writes.isIdle&&this.stay.requests.open.
size===0}get seated(){if(this.ending??!this.stay)throw this.ending??new k("link_dropped");return this.stay}get playing(){if(!this.ending&&this.status!=="playing")throw new k("link_dropped");return this.
seated}forInputs(e,t){if(this.stay?.session.welcome.is_event_mode)throw new k("no_inputs");if(!e)throw new k("undeclared",t);return e}written(e,t){let n=e.encode(t,gr);return[e.index,{bytes:n,value:e.
decode(n),accepted:1/0}]}change({id:e},t,n){let[{writes:i,session:s},o]=[this.seated,this.view.entities.get(e)];if(!o)throw new k("gone");i.add(o,t,n,s.knownTick)}async transfer(e,t){let n=this.playing;
n.writes.seal(e),await this.request(n,null,{Transfer:[e.id,t]})}sending(e,t,n,i){let s=this.schema.topics.get(e,"message_between_clients",...n==="Server"?["message_to_room"]:[]),o=s.encode(t,Math.min(
i,this.seated.session.welcome.caps[s.index+1]?.bytes??0));return{codec:s,request:{Send:{topic:s.index,to:n,bytes:o}}}}request(e,t,n){this.schema.toRoom.encode({Request:[0,n]});let i=e.requests.push(e.
requests.spend(t,T()),n,T());return this.status==="playing"&&e.flush(!1),i}};var Lt=r=>r/2**32|0,Nt=r=>r>>>0;function bn(r){return r instanceof Uint8Array||ArrayBuffer.isView(r)&&r.constructor.name==="Uint8Array"&&"BYTES_PER_ELEMENT"in r&&r.BYTES_PER_ELEMENT===1}var _e=r=>r?`"${r}" `:"",Ct=(r,e)=>Object.prototype.
hasOwnProperty.call(r,e);function Ie(r,e=""){if(typeof r!="number")throw new TypeError(_e(e)+"expected number, got "+typeof r);if(!Number.isSafeInteger(r)||r<0)throw new RangeError(_e(e)+"expected int\
eger >= 0, got "+r);return r}function pt(r,e="outputLen"){if(Ie(r,e),r>=2**29)throw new RangeError(_e(e)+"expected fewer than 2^29 bytes");return r}function Z(r,e,t=""){if(bn(r)&&(e===void 0||r.length===e))return r;e!==void 0&&Ie(e,"length");let n=bn(r),i=e!==void 0?` of length ${e}`:"",s=n?`length=${r.length}`:`type=${typeof r}`,o=_e(t)+"expecte\
d Uint8Array"+i+", got "+s;throw n?new RangeError(o):new TypeError(o)}function Bt(r){return Uint8Array.from(Z(r))}var Er=(r,e)=>{if(r===null||typeof r!="object"||Array.isArray(r)||Object.prototype.toString.call(r)!=="[object Object]")throw new TypeError(_e(e==="object"?"":e)+"expected object, got type="+typeof r)},
wn=(r,e)=>{if(Er(r,e),ArrayBuffer.isView(r))throw new TypeError(`"${e}" expected object, got ArrayBuffer view`);if(Ct(r,"__proto__"))throw new TypeError(`"${e}.__proto__" is not allowed`)};function be(r,e=!0){
if(e!==!0&&e!==!1)throw new TypeError('"checkFinished" expected boolean, got type='+typeof e);if(r.destroyed)throw new Error("hash was destroyed");if(e&&r.finished)throw new Error("digest() was alread\
y called")}function ft(r,e){Z(r,void 0,"output");let t=e.outputLen;if(!(r.length>=t))throw new RangeError('"output" expected length >= '+t)}function gn(r){return new Uint8Array(r.buffer,r.byteOffset,r.
byteLength)}function Ue(r){return new Uint32Array(r.buffer,r.byteOffset,Math.floor(r.byteLength/4))}function z(...r){for(let e=0;e<r.length;e++)r[e].fill(0)}var we=new Uint8Array(new Uint32Array([287454020]).buffer)[0]===68;function vn(r){return r<<24&4278190080|r<<8&16711680|r>>>8&65280|r>>>24&255}var kn=we?r=>r:r=>vn(r)>>>0;function Ar(r){for(let e=0;e<
r.length;e++)r[e]=vn(r[e]);return r}var ge=we?r=>r:Ar;function Vt(r,e,t="opts",n=[]){wn(r,"defaults"),e!==void 0&&wn(e,t);let i=Object.assign(Object.create(null),r,e);if(e===void 0)return i;let s=Object.getPrototypeOf(e);if((s===Object.prototype||s===null)&&
Object.getOwnPropertyNames(e).length===Object.keys(e).length)return i;for(let o of n.concat(Object.keys(r)))if(Ct(e,o))Object.prototype.propertyIsEnumerable.call(e,o)||(i[o]=e[o]);else if(o in e){for(let a=s;a!==
null;a=Object.getPrototypeOf(a))if(Ct(a,o)){if(a===Object.prototype)break;throw new TypeError(`"${o}" option must be an own property`)}}return i}function Pr(r,e){try{return pt(r.outputLen),r.update(e).
digest()}catch(t){throw r.destroy(),t}}function xn(r){let e;try{return e=new Uint8Array(pt(r.outputLen)),r.digestInto(e),e}catch(t){throw e&&z(e),r.destroy(),t}}function Ft(r,e,t,n=!1){let i=Uint8Array.
prototype,s=Object.getPrototypeOf,o=ArrayBuffer.isView,a=Object.prototype.hasOwnProperty,l=Object.getOwnPropertyDescriptor(s(i),Symbol.toStringTag).get;return Object.freeze(Object.assign((c,h)=>n&&h!==
void 0||!o(c)||s(c)!==i||l.call(c)!=="Uint8Array"||a.call(c,"length")||a.call(c,"buffer")||a.call(c,"byteOffset")||a.call(c,"byteLength")||c.length>e?r(c,h):t(c,c.length),r))}function Tr(r,e,t){let n=e(
void 0);return r.outputLen=n.outputLen,r.blockLen=n.blockLen,r.canXOF=n.canXOF,r.create=i=>e(i),t&&Object.assign(r,t),Object.freeze(r)}function En(r,e){return Tr((n,i)=>Pr(r(i),n),r,e)}function Sr(r,e,t){let n=0;for(let i=2,s=0;s<r.length;i++){let o=2;for(;i%o;)o++;if(o===i){let a=e(i)%1*4294967296|0;r[s++]=a,n=(n<<5)-n+a|0}}if(n!==t)throw new Error("invalid SHA2 constants");return r}
var An=Sr(new Uint32Array(8),Math.sqrt,-1516613119);var dt=ge;var mt=class{S;buffer;buffer32;words;finished=!1;destroyed=!1;length=0;pos=0;blockLen;outputLen;canXOF=!1;constructor(e,t,n){Ie(e),Ie(t),this.blockLen=e,this.outputLen=t,this.buffer=new Uint8Array(e),
this.words=n||Uint32Array,this.buffer32=new this.words(this.buffer.buffer,0,e>>>2)}update(e){be(this),Z(e);let{blockLen:t,buffer:n,buffer32:i}=this,s=e.length,o=e.byteOffset,a=e.buffer;for(let l=0;l<s;){
this.pos===t&&(dt(i),this.compress(i,0,!1),dt(i),this.pos=0);let u=Math.min(t-this.pos,s-l),c=o+l;if(we&&u===t&&!(c%4)&&l+u<s){let h=new this.words(a,c,Math.floor((s-l)/4));for(let f=0;l+t<s;f+=i.length,
l+=t)this.length+=t,this.compress(h,f,!1);continue}n.set(l===0&&u===s?e:e.subarray(l,l+u),this.pos),this.pos+=u,this.length+=u,l+=u}return this}digestInto(e){if(be(this),ft(e,this),e.byteOffset&3)throw new RangeError(
'"output" expected 4-byte aligned byteOffset, got '+e.byteOffset);let{pos:t,buffer32:n}=this;this.finished=!0,this.buffer.fill(0,t),dt(n),this.compress(n,0,!0),dt(n);let i=this.get(),s=e===this.buffer?
n:Ue(e),o=Math.floor(this.outputLen/4);for(let c=0;c<o;c++)s[c]=kn(i[c]);let a=this.outputLen%4;if(!a)return;let l=o*4,u=i[o];for(let c=0;c<a;c++)e[l+c]=u>>>8*c}digest(){let{buffer:e,outputLen:t}=this;
this.digestInto(e);let n=e.slice(0,t);return this.destroy(),n}_cloneInto(e){let{buffer:t,length:n,finished:i,destroyed:s,outputLen:o,pos:a}=this;return e||=new this.constructor({dkLen:o}),this.S&&e.S.
set(this.S),e.buffer.set(t),e.destroyed=s,e.finished=i,e.length=n,e.pos=a,e.outputLen=o,e}clone(){return this._cloneInto()}};var W={CHUNK_START:1,CHUNK_END:2,PARENT:4,ROOT:8,KEYED_HASH:16,DERIVE_KEY_CONTEXT:32,DERIVE_KEY_MATERIAL:64},ue=An.slice(),Rr=new Int32Array(ue),Or=["dkLen","key","context"],Me=ge;function ve(r,e,t,n,i,s,o,a,l){
i|=0,s|=0,o|=0,a|=0;let u=t[0]|0,c=t[1]|0,h=t[2]|0,f=t[3]|0,d=t[4]|0,w=t[5]|0,m=t[6]|0,y=t[7]|0,P=1779033703,E=-1150833019,x=1013904242,S=-1521486534,b=i,p=s,g=o,v=a,C=r[e]|0,I=r[e+1]|0,B=r[e+2]|0,V=r[e+
3]|0,L=r[e+4]|0,R=r[e+5]|0,A=r[e+6]|0,U=r[e+7]|0,q=r[e+8]|0,j=r[e+9]|0,$=r[e+10]|0,Q=r[e+11]|0,ee=r[e+12]|0,J=r[e+13]|0,te=r[e+14]|0,ne=r[e+15]|0;for(let he=0,K=0;he<4;he++)u=(u+C|0)+d|0,c=(c+B|0)+w|0,
h=(h+L|0)+m|0,f=(f+A|0)+y|0,b^=u,b=b>>>16|b<<16,p^=c,p=p>>>16|p<<16,g^=h,g=g>>>16|g<<16,v^=f,v=v>>>16|v<<16,P=P+b|0,E=E+p|0,x=x+g|0,S=S+v|0,d^=P,d=d>>>12|d<<20,w^=E,w=w>>>12|w<<20,m^=x,m=m>>>12|m<<20,
y^=S,y=y>>>12|y<<20,u=(u+I|0)+d|0,c=(c+V|0)+w|0,h=(h+R|0)+m|0,f=(f+U|0)+y|0,b^=u,b=b>>>8|b<<24,p^=c,p=p>>>8|p<<24,g^=h,g=g>>>8|g<<24,v^=f,v=v>>>8|v<<24,P=P+b|0,E=E+p|0,x=x+g|0,S=S+v|0,d^=P,d=d>>>7|d<<
25,w^=E,w=w>>>7|w<<25,m^=x,m=m>>>7|m<<25,y^=S,y=y>>>7|y<<25,u=(u+q|0)+w|0,c=(c+$|0)+m|0,h=(h+ee|0)+y|0,f=(f+te|0)+d|0,v^=u,v=v>>>16|v<<16,b^=c,b=b>>>16|b<<16,p^=h,p=p>>>16|p<<16,g^=f,g=g>>>16|g<<16,x=
x+v|0,S=S+b|0,P=P+p|0,E=E+g|0,w^=x,w=w>>>12|w<<20,m^=S,m=m>>>12|m<<20,y^=P,y=y>>>12|y<<20,d^=E,d=d>>>12|d<<20,u=(u+j|0)+w|0,c=(c+Q|0)+m|0,h=(h+J|0)+y|0,f=(f+ne|0)+d|0,v^=u,v=v>>>8|v<<24,b^=c,b=b>>>8|b<<
24,p^=h,p=p>>>8|p<<24,g^=f,g=g>>>8|g<<24,x=x+v|0,S=S+b|0,P=P+p|0,E=E+g|0,w^=x,w=w>>>7|w<<25,m^=S,m=m>>>7|m<<25,y^=P,y=y>>>7|y<<25,d^=E,d=d>>>7|d<<25,he<3&&(u=(u+B|0)+d|0,c=(c+V|0)+w|0,h=(h+U|0)+m|0,f=
(f+L|0)+y|0,b^=u,b=b>>>16|b<<16,p^=c,p=p>>>16|p<<16,g^=h,g=g>>>16|g<<16,v^=f,v=v>>>16|v<<16,P=P+b|0,E=E+p|0,x=x+g|0,S=S+v|0,d^=P,d=d>>>12|d<<20,w^=E,w=w>>>12|w<<20,m^=x,m=m>>>12|m<<20,y^=S,y=y>>>12|y<<
20,u=(u+A|0)+d|0,c=(c+$|0)+w|0,h=(h+C|0)+m|0,f=(f+J|0)+y|0,b^=u,b=b>>>8|b<<24,p^=c,p=p>>>8|p<<24,g^=h,g=g>>>8|g<<24,v^=f,v=v>>>8|v<<24,P=P+b|0,E=E+p|0,x=x+g|0,S=S+v|0,d^=P,d=d>>>7|d<<25,w^=E,w=w>>>7|w<<
25,m^=x,m=m>>>7|m<<25,y^=S,y=y>>>7|y<<25,u=(u+I|0)+w|0,c=(c+ee|0)+m|0,h=(h+j|0)+y|0,f=(f+ne|0)+d|0,v^=u,v=v>>>16|v<<16,b^=c,b=b>>>16|b<<16,p^=h,p=p>>>16|p<<16,g^=f,g=g>>>16|g<<16,x=x+v|0,S=S+b|0,P=P+p|
0,E=E+g|0,w^=x,w=w>>>12|w<<20,m^=S,m=m>>>12|m<<20,y^=P,y=y>>>12|y<<20,d^=E,d=d>>>12|d<<20,u=(u+Q|0)+w|0,c=(c+R|0)+m|0,h=(h+te|0)+y|0,f=(f+q|0)+d|0,v^=u,v=v>>>8|v<<24,b^=c,b=b>>>8|b<<24,p^=h,p=p>>>8|p<<
24,g^=f,g=g>>>8|g<<24,x=x+v|0,S=S+b|0,P=P+p|0,E=E+g|0,w^=x,w=w>>>7|w<<25,m^=S,m=m>>>7|m<<25,y^=P,y=y>>>7|y<<25,d^=E,d=d>>>7|d<<25,K=C,C=V,V=ee,ee=Q,Q=K,K=I,I=L,L=J,J=ne,ne=K,K=B,B=$,$=j,j=R,R=K,K=A,A=
U,U=te,te=q,q=K);l&&(n[8]=P^t[0],n[9]=E^t[1],n[10]=x^t[2],n[11]=S^t[3],n[12]=b^t[4],n[13]=p^t[5],n[14]=g^t[6],n[15]=v^t[7]),n[0]=u^P,n[1]=c^E,n[2]=h^x,n[3]=f^S,n[4]=d^b,n[5]=w^p,n[6]=m^g,n[7]=y^v}var _r=new Int32Array(
24),Wt=!1;function Pn(r,e,t,n){let i=0,s=8;for(;i+4<=t;i+=4,s++){let o=e+i;n[s]=r[o]|r[o+1]<<8|r[o+2]<<16|r[o+3]<<24}if(i<t){let o=0;for(let a=0;i<t;i++,a+=8)o|=r[e+i]<<a;n[s++]=o}for(;s<24;s++)n[s]=0}
function Ir(r,e,t){let n=W.CHUNK_START,i=Rr,s=0;if(we&&e>64&&!(r.byteOffset&3)){let l=new Int32Array(r.buffer,r.byteOffset,e>>>2);for(;e-s>64;s+=64,n=0,i=t)ve(l,s>>>2,i,t,0,0,64,n,!1)}else for(;e-s>64;s+=
64,n=0,i=t)Pn(r,s,64,t),ve(t,8,i,t,0,0,64,n,!1);let o=e-s;Pn(r,s,o,t),ve(t,8,i,t,0,0,o,n|W.CHUNK_END|W.ROOT,!1);let a=new Uint8Array(32);for(let l=0;l<8;l++){let u=t[l],c=l*4;a[c]=u,a[c+1]=u>>>8,a[c+2]=
u>>>16,a[c+3]=u>>>24}return a}function Ur(r,e){let t=!Wt,n=t?_r:new Int32Array(24);t&&(Wt=!0);try{return Ir(r,e,n)}finally{for(let i=0;i<24;i++)n[i]=0;t&&(Wt=!1)}}var Kt=class r extends mt{canXOF=!0;chunkPos=0;chunksDone=0;flags=0;IV;state;stack=[];posOut=0;bufferOut32=new Int32Array(
16);bufferOut;chunkOut=0;enableXOF=!0;constructor(e,t=0){let n=e===void 0?void 0:Vt({},e,"opts",Or);super(64,n===void 0||n.dkLen===void 0?32:n.dkLen,Int32Array);let i=n?.key,s=n?.context,o=s!==void 0;
if(i!==void 0){if(o)throw new Error('cannot use both "key" and "context"');Z(i,32,"key");let a=Bt(i);this.IV=Ue(a),ge(this.IV),this.flags=t|W.KEYED_HASH}else if(o){Z(s,void 0,"context");let a=s,l=new r(
{dkLen:32},W.DERIVE_KEY_CONTEXT).update(a).digest();this.IV=Ue(l),ge(this.IV),this.flags=t|W.DERIVE_KEY_MATERIAL}else this.IV=ue,this.flags=t;this.state=new Int32Array(8),this.state.set(this.IV),this.
bufferOut=gn(this.bufferOut32)}get(){return[]}set(){}compress(e,t=0,n=!1){let i=this.flags;this.chunkPos||(i|=W.CHUNK_START),(this.chunkPos===15||n)&&(i|=W.CHUNK_END),n||(this.pos=this.blockLen);let s=this.
chunksDone;if(ve(e,t,this.state,this.state,Nt(s),Lt(s),this.pos,i,!1),this.chunkPos+=1,this.chunkPos===16||n){let{IV:o,stack:a,buffer32:l}=this,u=this.state,c;for(let f=this.chunksDone+1;n||!(f&1);f=Math.
floor(f/2)){let d=a.pop();if(!d)break;l.set(d,0),l.set(u,8),u.set(o),ve(l,0,u,u,0,0,64,this.flags|W.PARENT,!1),c&&z(c),c=d}this.chunksDone++,this.chunkPos=0,a.push(u);let h=c||new Int32Array(8);h.set(
o),this.state=h}this.pos=0}_cloneInto(e){let t=!!e&&e.finished&&!e.destroyed;e=super._cloneInto(e);let{IV:n,flags:i,state:s,chunkPos:o,posOut:a,chunkOut:l,stack:u,chunksDone:c}=this;return e.state.set(
s),e.stack=u.map(h=>Int32Array.from(h)),n===ue?(e.IV!==ue&&z(e.IV),e.IV=ue):e.IV===ue?e.IV=n.slice():e.IV.set(n),e.flags=i,e.chunkPos=o,e.chunksDone=c,e.posOut=a,e.chunkOut=l,e.enableXOF=this.enableXOF,
this.finished?e.bufferOut32.set(this.bufferOut32):t&&z(e.bufferOut32),e}destroy(){this.destroyed=!0,z(this.state,this.buffer32,this.bufferOut32),this.IV!==ue&&z(this.IV),z(...this.stack)}b2CompressOut(){
let{state:e,pos:t,flags:n,buffer32:i,bufferOut32:s}=this,o=this.chunkOut++,a=Nt(o),l=Lt(o);Me(i),ve(i,0,e,s,a,l,t,n,!0),Me(i),Me(s),this.posOut=0}finish(){if(this.finished)return;this.finished=!0,this.
buffer.fill(0,this.pos);let e=this.flags|W.ROOT;this.stack.length?(e|=W.PARENT,Me(this.buffer32),this.compress(this.buffer32,0,!0),Me(this.buffer32),this.chunksDone=0,this.pos=this.blockLen):e|=(this.
chunkPos?0:W.CHUNK_START)|W.CHUNK_END,this.flags=e,this.posOut=this.blockLen}writeInto(e){be(this,!1),Z(e),this.finish();let{blockLen:t,bufferOut:n}=this;for(let i=0,s=e.length;i<s;){this.posOut>=t&&this.
b2CompressOut();let o=Math.min(t-this.posOut,s-i);if(this.posOut===0&&o===t)e.set(n,i);else for(let a=0;a<o;a++)e[i+a]=n[this.posOut+a];this.posOut+=o,i+=o}return e}xofInto(e){if(!this.enableXOF)throw new Error(
"no XOF after digest()");return this.writeInto(e)}xof(e){return this.xofInto(new Uint8Array(pt(e,"bytes")))}digestInto(e){if(ft(e,this),this.finished)throw new Error("digest() was already called");this.
enableXOF=!1,this.writeInto(e.length===this.outputLen?e:e.subarray(0,this.outputLen)),this.destroy()}digest(){return be(this),xn(this)}},Tn=Ft(En(r=>new Kt(r)),1024,Ur,!0);var Mr=ArrayBuffer,O=Uint8Array,yt=Uint16Array,Lr=Int16Array;var bt=Int32Array,Dt=function(r,e,t){if(O.prototype.slice)return O.prototype.slice.call(r,e,t);(e==null||e<0)&&(e=0),(t==null||t>r.length)&&(t=r.length);var n=new O(t-e);return n.set(r.subarray(e,t)),
n},Ne=function(r,e,t,n){if(O.prototype.fill)return O.prototype.fill.call(r,e,t,n);for((t==null||t<0)&&(t=0),(n==null||n>r.length)&&(n=r.length);t<n;++t)r[t]=e;return r},Nr=function(r,e,t,n){if(O.prototype.
copyWithin)return O.prototype.copyWithin.call(r,e,t,n);for((t==null||t<0)&&(t=0),(n==null||n>r.length)&&(n=r.length);t<n;)r[e++]=r[t++]};var Cr=["invalid zstd data","window size too large (>2046MB)","invalid block type","FSE accuracy too high","match distance too far back","unexpected EOF"],_=function(r,e,t){var n=new Error(e||Cr[r]);if(n.
code=r,Error.captureStackTrace&&Error.captureStackTrace(n,_),!t)throw n;return n},Sn=function(r,e,t){for(var n=0,i=0;n<t;++n)i|=r[e++]<<(n<<3);return i},Br=function(r,e){return(r[e]|r[e+1]<<8|r[e+2]<<
16|r[e+3]<<24)>>>0},Vr=function(r,e){var t=r[0]|r[1]<<8|r[2]<<16;if(t==3126568&&r[3]==253){var n=r[4],i=n>>5&1,s=n>>2&1,o=n&3,a=n>>6;n&8&&_(0);var l=6-i,u=o==3?4:o,c=Sn(r,l,u);l+=u;var h=a?1<<a:i,f=Sn(
r,l,h)+(a==1&&256),d=f;if(!i){var w=1<<10+(r[5]>>3);d=w+(w>>3)*(r[5]&7)}d>2145386496&&_(1);var m=new O((e==1?f||d:e?0:d)+12);return m[0]=1,m[4]=4,m[8]=8,{b:l+h,y:0,l:0,d:c,w:e&&e!=1?e:m.subarray(12),e:d,
o:new bt(m.buffer,0,3),u:f,c:s,m:Math.min(131072,d)}}else if((t>>4|r[3]<<20)==25481893)return Br(r,4)+8;_(0)},ce=function(r){for(var e=0;1<<e<=r;++e);return e-1},Ce=function(r,e,t){var n=(e<<3)+4,i=(r[e]&
15)+5;i>t&&_(3);for(var s=1<<i,o=s,a=-1,l=-1,u=-1,c=s,h=new Mr(512+(s<<2)),f=new Lr(h,0,256),d=new yt(h,0,256),w=new yt(h,512,s),m=512+(s<<1),y=new O(h,m,s),P=new O(h,m+s);a<255&&o>0;){var E=ce(o+1),x=n>>
3,S=(1<<E+1)-1,b=(r[x]|r[x+1]<<8|r[x+2]<<16)>>(n&7)&S,p=(1<<E)-1,g=S-o-1,v=b&p;if(v<g?(n+=E,b=v):(n+=E+1,b>p&&(b-=g)),f[++a]=--b,b==-1?(o+=b,y[--c]=a):o-=b,!b)do{var C=n>>3;l=(r[C]|r[C+1]<<8)>>(n&7)&3,
n+=2,a+=l}while(l==3)}(a>255||o)&&_(0);for(var I=0,B=(s>>1)+(s>>3)+3,V=s-1,L=0;L<=a;++L){var R=f[L];if(R<1){d[L]=-R;continue}for(u=0;u<R;++u){y[I]=L;do I=I+B&V;while(I>=c)}}for(I&&_(0),u=0;u<s;++u){var A=d[y[u]]++,
U=P[u]=i-ce(A);w[u]=(A<<U)-s}return[n+7>>3,{b:i,s:y,n:P,t:w}]},Fr=function(r,e){var t=0,n=-1,i=new O(292),s=r[e],o=i.subarray(0,256),a=i.subarray(256,268),l=new yt(i.buffer,268);if(s<128){var u=Ce(r,e+
1,6),c=u[0],h=u[1];e+=s;var f=c<<3,d=r[e];d||_(0);for(var w=0,m=0,y=h.b,P=y,E=(++e<<3)-8+ce(d);E-=y,!(E<f);){var x=E>>3;if(w+=(r[x]|r[x+1]<<8)>>(E&7)&(1<<y)-1,o[++n]=h.s[w],E-=P,E<f)break;x=E>>3,m+=(r[x]|
r[x+1]<<8)>>(E&7)&(1<<P)-1,o[++n]=h.s[m],y=h.n[w],w=h.t[w],P=h.n[m],m=h.t[m]}++n>255&&_(0)}else{for(n=s-127;t<n;t+=2){var S=r[++e];o[t]=S>>4,o[t+1]=S&15}++e}var b=0;for(t=0;t<n;++t){var p=o[t];p>11&&_(
0),b+=p&&1<<p-1}var g=ce(b)+1,v=1<<g,C=v-b;for(C&C-1&&_(0),o[n++]=ce(C)+1,t=0;t<n;++t){var p=o[t];++a[o[t]=p&&g+1-p]}var I=new O(v<<1),B=I.subarray(0,v),V=I.subarray(v);for(l[g]=0,t=g;t>0;--t){var L=l[t];
Ne(V,t,L,l[t-1]=L+a[t]*(1<<g-t))}for(l[0]!=v&&_(0),t=0;t<n;++t){var R=o[t];if(R){var A=l[R];Ne(B,t,A,l[R]=A+(1<<g-R))}}return[e,{n:V,b:g,s:B}]},Wr=Ce(new O([81,16,99,140,49,198,24,99,12,33,196,24,99,102,
102,134,70,146,4]),0,6)[1],Kr=Ce(new O([33,20,196,24,99,140,33,132,16,66,8,33,132,16,66,8,33,68,68,68,68,68,68,68,68,36,9]),0,6)[1],Dr=Ce(new O([32,132,16,66,102,70,68,68,68,68,36,73,2]),0,5)[1],Rn=function(r,e){
for(var t=r.length,n=new bt(t),i=0;i<t;++i)n[i]=e,e+=1<<r[i];return n},Ht=new O(new bt([0,0,0,0,16843009,50528770,134678020,202050057,269422093]).buffer,0,36),Hr=Rn(Ht,0),qt=new O(new bt([0,0,0,0,0,0,
0,0,16843009,50528770,117769220,185207048,252579084,16]).buffer,0,53),qr=Rn(qt,3),Le=function(r,e,t){var n=r.length,i=e.length,s=r[n-1],o=(1<<t.b)-1,a=-t.b;s||_(0);for(var l=0,u=t.b,c=(n<<3)-8+ce(s)-u,
h=-1;c>a&&h<i;){var f=c>>3,d=(r[f]|r[f+1]<<8|r[f+2]<<16)>>(c&7);l=(l<<u|d)&o,e[++h]=t.s[l],c-=u=t.n[l]}(c!=a||h+1!=i)&&_(0)},jr=function(r,e,t){var n=6,i=e.length,s=i+3>>2,o=s<<1,a=s+o;Le(r.subarray(n,
n+=r[0]|r[1]<<8),e.subarray(0,s),t),Le(r.subarray(n,n+=r[2]|r[3]<<8),e.subarray(s,o),t),Le(r.subarray(n,n+=r[4]|r[5]<<8),e.subarray(o,a),t),Le(r.subarray(n),e.subarray(a),t)},$r=function(r,e,t){var n,
i=e.b,s=r[i],o=s>>1&3;e.l=s&1;var a=s>>3|r[i+1]<<5|r[i+2]<<13,l=(i+=3)+a;if(o==1)return i>=r.length?void 0:(e.b=i+1,t?(Ne(t,r[i],e.y,e.y+=a),t):Ne(new O(a),r[i]));if(!(l>r.length)){if(o==0)return e.b=
l,t?(t.set(r.subarray(i,l),e.y),e.y+=a,t):Dt(r,i,l);if(o==2){var u=r[i],c=u&3,h=u>>2&3,f=u>>4,d=0,w=0;c<2?h&1?f|=r[++i]<<4|(h&2&&r[++i]<<12):f=u>>3:(w=h,h<2?(f|=(r[++i]&63)<<4,d=r[i]>>6|r[++i]<<2):h==
2?(f|=r[++i]<<4|(r[++i]&3)<<12,d=r[i]>>2|r[++i]<<6):(f|=r[++i]<<4|(r[++i]&63)<<12,d=r[i]>>6|r[++i]<<2|r[++i]<<10)),++i;var m=t?t.subarray(e.y,e.y+e.m):new O(e.m),y=m.length-f;if(c==0)m.set(r.subarray(
i,i+=f),y);else if(c==1)Ne(m,r[i++],y);else{var P=e.h;if(c==2){var E=Fr(r,i);d+=i-(i=E[0]),e.h=P=E[1]}else P||_(0);(w?jr:Le)(r.subarray(i,i+=d),m.subarray(y),P)}var x=r[i++];if(x){x==255?x=(r[i++]|r[i++]<<
8)+32512:x>127&&(x=x-128<<8|r[i++]);var S=r[i++];S&3&&_(0);for(var b=[Kr,Dr,Wr],p=2;p>-1;--p){var g=S>>(p<<1)+2&3;if(g==1){var v=new O([0,0,r[i++]]);b[p]={s:v.subarray(2,3),n:v.subarray(0,1),t:new yt(
v.buffer,0,1),b:0}}else g==2?(n=Ce(r,i,9-(p&1)),i=n[0],b[p]=n[1]):g==3&&(e.t||_(0),b[p]=e.t[p])}var C=e.t=b,I=C[0],B=C[1],V=C[2],L=r[l-1];L||_(0);var R=(l<<3)-8+ce(L)-V.b,A=R>>3,U=0,q=(r[A]|r[A+1]<<8)>>
(R&7)&(1<<V.b)-1;A=(R-=B.b)>>3;var j=(r[A]|r[A+1]<<8)>>(R&7)&(1<<B.b)-1;A=(R-=I.b)>>3;var $=(r[A]|r[A+1]<<8)>>(R&7)&(1<<I.b)-1;for(++x;--x;){var Q=V.s[q],ee=V.n[q],J=I.s[$],te=I.n[$],ne=B.s[j],he=B.n[j];
A=(R-=ne)>>3;var K=1<<ne,re=K+((r[A]|r[A+1]<<8|r[A+2]<<16|r[A+3]<<24)>>>(R&7)&K-1);A=(R-=qt[J])>>3;var ke=qr[J]+((r[A]|r[A+1]<<8|r[A+2]<<16)>>(R&7)&(1<<qt[J])-1);A=(R-=Ht[Q])>>3;var Be=Hr[Q]+((r[A]|r[A+
1]<<8|r[A+2]<<16)>>(R&7)&(1<<Ht[Q])-1);if(A=(R-=ee)>>3,q=V.t[q]+((r[A]|r[A+1]<<8)>>(R&7)&(1<<ee)-1),A=(R-=te)>>3,$=I.t[$]+((r[A]|r[A+1]<<8)>>(R&7)&(1<<te)-1),A=(R-=he)>>3,j=B.t[j]+((r[A]|r[A+1]<<8)>>(R&
7)&(1<<he)-1),re>3)e.o[2]=e.o[1],e.o[1]=e.o[0],e.o[0]=re-=3;else{var Ve=re-(Be!=0);Ve?(re=Ve==3?e.o[0]-1:e.o[Ve],Ve>1&&(e.o[2]=e.o[1]),e.o[1]=e.o[0],e.o[0]=re):re=e.o[0]}for(var p=0;p<Be;++p)m[U+p]=m[y+
p];U+=Be,y+=Be;var xe=U-re;if(xe<0){var Ee=-xe,Un=e.e+xe;Ee>ke&&(Ee=ke);for(var p=0;p<Ee;++p)m[U+p]=e.w[Un+p];U+=Ee,ke-=Ee,xe=0}for(var p=0;p<ke;++p)m[U+p]=m[xe+p];U+=ke}if(U!=y)for(;y<m.length;)m[U++]=
m[y++];else U=m.length;t?e.y+=U:m=Dt(m,0,U)}else if(t){if(e.y+=f,y)for(var p=0;p<f;++p)m[p]=m[y+p]}else y&&(m=Dt(m,y));return e.b=l,m}_(2)}},Yr=function(r,e){if(r.length==1)return r[0];for(var t=new O(
e),n=0,i=0;n<r.length;++n){var s=r[n];t.set(s,i),i+=s.length}return t};function On(r,e){for(var t=[],n=+!e,i=0,s=0;r.length;){var o=Vr(r,n||e);if(typeof o=="object"){for(n?(e=null,o.w.length==o.u&&(t.
push(e=o.w),s+=o.u)):(t.push(e),o.e=0);!o.l;){var a=$r(r,o,e);a||_(5),e?o.e=o.y:(t.push(a),s+=a.length,Nr(o.w,0,a.length),o.w.set(a,o.w.length-a.length))}i=o.b+o.c*4}else i=o;r=r.subarray(i)}return Yr(
t,s)}var $t="HERONRY",wt=24,zr=256<<20,jt=()=>new k("bad_replay","the file is cut short or damaged"),In=r=>new DataView(r.buffer,r.byteOffset,r.length);function*Qr(r){for(let e=r.subarray($t.length);e.length>=
wt;){let t=In(e),[n,i]=[t.getUint32(0,!0),t.getUint32(4,!0)],s=e.subarray(wt,wt+n),o=Tn.create({dkLen:8}).update(e.subarray(0,16)).update(s).digest();if(i>Math.min(zr,65536+256*n)||o.some((a,l)=>a!==e[16+
l]))return;yield{firstTick:Number(t.getBigUint64(8,!0)),length:i,data:s},e=e.subarray(wt+n)}}var _n=({data:r,length:e})=>r.length===e?r:On(r,new Uint8Array(e)),Yt=class r extends ye{header;damage=null;firstTick;lastTick;position;chunks;codec;topics;reading=null;static async fetch(e,t){
let n=await vt(`${e.replace(/\/+$/,"")}/replays/${encodeURIComponent(t)}`);return new r(new Uint8Array(await n.arrayBuffer()))}constructor(e){super();let t=new TextDecoder;if(t.decode(e.subarray(0,$t.
length))!==$t)throw new k("bad_replay","not a replay file of a version that this package reads");let[n,...i]=Qr(e);if(!n)throw jt();let{layout:s,segments:o,first_tick:a,last_tick:l}=this.header=JSON.parse(
t.decode(_n(n))),u=o.findIndex((c,h)=>i[h]?.firstTick!==c);if(this.chunks=i.slice(0,u<0?o.length:u),this.chunks.length===0)throw jt();u>=0&&(this.damage=jt()),this.position=this.firstTick=a,this.lastTick=
Y((o[u]??1/0)-1,a,l),[this.codec,this.topics]=[new de(s.motion),new H(s.messages)],[this.view.types,this.view.tickRate]=[new H(s.types),s.motion.tick_rate],this.view.drawing=()=>({tick:this.position,gap:1,
blend:1}),this.seek(a)}get isOver(){return this.position>=this.lastTick}advance(e){this.go(this.position+Math.max(0,e)*this.tickRate,!0)}seek(e){this.reading=null,this.view.clear(),this.go(e,!1)}go(e,t){
this.position=Y(e||0,this.firstTick,this.lastTick);let n=this.view.tick=Math.ceil(this.position),i=this.reading?.index??Math.max(0,this.chunks.findLastIndex(s=>s.firstTick<=this.position));for(let s;s=
this.chunks[i];i++){this.reading?.index!==i&&(this.reading={index:i,rest:_n(s),isAtKeyframe:!0});let o=this.chunks[i+1]?.firstTick??1/0;for(;this.step(this.reading,s.firstTick,Math.min(n,o-1),t););if(n<
o)break}this.announceChanges()}step(e,t,n,i){if(e.rest.length<4)return!1;let s=4+In(e.rest).getUint32(0,!0),o=new pe(e.rest.subarray(4,s)),a=t+o.number(4);if(a>n)return!1;for(let l=o.number(0);l>0;l--){
let[u,c,h]=[this.topics.at(o.get(8)),o.number(0)-1,o.bytes()];i&&this.emit(`message ${u.name}`,u.decode(h),c<0?null:c)}return e.isAtKeyframe&&this.view.beginAgain(),this.view.apply(o,this.codec,a,F,{tick:a-
1,gap:1,blend:1}),e.isAtKeyframe&&this.view.dropStale(),[e.rest,e.isAtKeyframe]=[e.rest.subarray(s),!1],!0}};export{ht as Client,k as Refusal,Yt as Replay,xr as join};
