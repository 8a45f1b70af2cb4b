"""What a page may be about other than the topic. What is near to all of these says little."""

BROAD_SUBJECTS = (
    "art and painting; literature and books; film and television; theatre and dance; songs and concerts; architecture;"
    " crime and courts; accidents and disasters; war and the military; government and elections; diplomacy;"
    " companies and industry; banks and finance; trade and prices; work and jobs; farming; energy and fuel;"
    " schools and education; weather and climate; nature and the environment; animals; plants; the human body and"
    " disease; physics; chemical substances; rocks and the earth; stars and planets; numbers and geometry;"
    " scientific research; engineering and machines; software and the internet; computer hardware; cars and roads;"
    " ships and aircraft; tourism and holidays; countries and regions; towns and cities; rivers and mountains;"
    " ancient history; kings and empires; a person's biography; gods and churches; philosophy; language and grammar;"
    " society and family; food and drink; fashion and celebrities; games and hobbies; athletes and matches;"
    " newspapers and media"
).split("; ")
