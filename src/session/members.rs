//! The members of an object that stands for an event, found in one pass. Most events have few of them.

use crate::json::Value;

macro_rules! members {
    ($($name:ident)*) => {
        /// Each member that some kind of event has, under its own name. One that is absent is null.
        #[derive(Default)]
        pub struct Members<'a> {
            $(pub $name: Value<'a>,)*
        }

        impl<'a> Members<'a> {
            /// Picks the members out of `object`, in place since there are many.
            #[inline]
            pub fn read(&mut self, object: Value<'a>) -> Result<(), UnknownKey> {
                for &(key, value) in object.members() {
                    match key {
                        $(_ if key == stringify!($name).as_bytes() => self.$name = value,)*
                        _ => return Err(UnknownKey),
                    }
                }
                Ok(())
            }
        }
    };
}

/// An event has a key that means nothing, which is most likely a slip.
pub struct UnknownKey;

members! {
    kind id source time name status args result reply of thread model failed
    input_tokens output_tokens duration_ms args_state hint starts_agent last
    marks_start marks_end sketch extent digest case passed agent
    number from shared count after event view within except words
}
