"""Model-written frames of English sentences that ask for a topic. `{}` is the topic, and `<name>` one of CHOICES."""

import random
import re

CHOICES = {
    "we": "I|we|I|our team|my students|our lab|my supervisor|a client",
    "want": "want|need|would like|am looking for|are after|require|am interested in|are searching for|am collecting"
    "|am trying to find|hope to find|would love|am gathering|only want|just need|really need|am seeking",
    "make": "am putting together|are assembling|am compiling|are creating|want to build|need to make|am writing"
    "|are preparing|am working on|have to give|am doing|are training|are building|am making|plan to publish",
    "work": "a dataset|a reading list|a report|a text collection|a thesis|a search engine|a language model|a talk"
    "|an archive|a literature review|a knowledge base|a blog post|a lesson|some research|a project|a training corpus"
    "|an essay|a newsletter|a chatbot|a survey|a presentation|a study guide",
    "verb": "write|build|train|plan|evaluate",
    "pages": "pages|articles|web pages|documents|texts|material|information|resources|content|anything|everything"
    "|sources|papers|posts|websites|stuff|sites|writing|guides|tutorials|reading|stories|discussions|explanations"
    "|details|facts|news|background|references|documentation|all|info|data|reports|something|things",
    "good": "||||||good|some|recent|in-depth|reliable|any|introductory|the best|detailed|all the|useful|high-quality",
    "about": "about|about|on|on|regarding|concerning|related to|covering|dealing with|to do with|discussing"
    "|that discuss|that describe|which cover|that talk about|that are about|focused on|on the subject of|devoted to"
    "|on the topic of|explaining|describing|that deal with|that teach|introducing|which explain|relevant to|around",
    "get": "find|find me|get me|collect|gather|show me|give me|crawl|fetch|search for|look for|download|help me find"
    "|can you find|could you collect|please find|please gather|let's collect|bring me|look up|list",
    "learn": "learn about|know about|read about|understand|study|know more about|find out about|read up on|explore"
    "|research|learn more about|get into|get started with|know everything about|catch up on|learn|teach",
    "aim": "for my thesis|for a university seminar|for our research project|for beginners|for my students|for work"
    "|to train a language model|for a class I teach|for an upcoming exam|for a general audience|for my homework"
    "|for a high school lesson|for a presentation|so that I can write a summary|for our search index|in plain language"
    "|suitable for children|at an introductory level|in as much detail as possible|for a college class|if possible"
    "|please|thanks|and related topics|and similar things|in general|and anything related|for a book I am writing"
    "|to use in a dataset|aimed at non-experts|because I have a test next week|for teaching|in English|in depth"
    "|for an online course|written for students|and nothing else|of any kind|from reliable sources|for my corpus"
    "|for <work> <doing>|for <work> <doing>|as background for <work> <doing>|because <we> <make> <work>",
    "doing": "I'm writing|I'm preparing|we're making|I have to give|that I'm putting together|we are giving|I'm doing"
    "|we're planning|that is due soon|I'm working on|we're running|I'm teaching",
}
FRAMES = """<we> <want> <good> <pages> <about> {}
<we> <want> <good> <pages> <about> {}
<we> <make> <work> <about> {}
<we> <make> <work> and <want> <pages> <about> {}
<get> <good> <pages> <about> {}
<get> <good> <pages> <about> {}
<good> <pages> <about> {}
<good> <pages> <about> {}
<we> want to <learn> {}
I'd like to <learn> {}
help me <learn> {}
I'm trying to <learn> {}
where can I <learn> {}
<aim> , <we> <want> <pages> <about> {}
looking for <good> <pages> <about> {}
tell me about {}
tell me everything you can about {}
teach me about {}
explain {}
can you explain {} to me
what is {}
what are {}
what is known about {}
what do people say about {}
what has been written <about> {}
what do I need to <learn> {}
what is there to <learn> {}
what does a beginner need to know about {}
what are the most important things to <learn> {}
how does {} work
how do {} work
why does {} matter
<we> <want> <pages> <about> how {} works
what should a newcomer know about {}
what do we know about {}
which <pages> are <about> {}
are there any <good> <pages> <about> {}
is there <pages> <about> {}
who has written <about> {}
where can I find <good> <pages> <about> {}
I am curious about {}
I'm interested in {}
I have a question about {}
I care about {}
my topic is {}
the subject of my project is {}
our focus is on {}
my research is <about> {}
the <pages> should be <about> {}
each page must be <about> {}
it should cover {}
keep <good> <pages> <about> {}
also include <pages> <about> {}
I am especially interested in {}
an introduction to {}
an overview of {}
a beginner's guide to {}
the basics of {}
<work> <about> {}
{} is what I want to <learn>
{} is the topic of <work> that <we> <make>
<pages> <about> {} would be useful
<pages> <about> {} are welcome too
<pages> where {} is the main subject
<pages> in which people discuss {}
as a student , I need to <learn> {}
I am a teacher and <want> <pages> <about> {}
hi , <get> <pages> <about> {}""".split("\n")
ASKING = "how do I {}|how can I {}|how to {}|how do you {}|what is the best way to {}|I want to know how to {}"
ASKING += "|<pages> <about> how to {}|how should we {}|can I {}|is it possible to {}|show me how to {}|how would one {}"
# The topic's words need not stand together.
IN_TWO_PARTS = """<we> <make> <work> <about> {} and <want> <pages> <about> {}
<we> <want> <pages> <about> {} , and above all <pages> <about> {}
I have {} and want to <learn> {}
we use {} and <want> <good> <pages> <about> {}
we are moving to {} , so <get> <pages> <about> {}
I'm new to {} and would like to <learn> {}
for {} , where can I <learn> {}""".split("\n")
NO_TOPIC = """it is <aim>|this is <aim>|<we> <make> <work>|<we> <make> <work> <aim>
|thanks|thank you|hello|thank you very much|thanks in advance
|the <pages> should be reliable|longer <pages> are better|I prefer <good> <pages>|any level of detail is fine
|I am a graduate student|we are a small research group|I work at a university|they will be used <aim>
|it should be easy to read|quality matters more than quantity|I do not know much about it yet|I am new to this field
|<we> <want> as many <pages> as possible|the results go into <work>|old and new <pages> are both fine
|I am a teacher|that is all I need|the deadline is next month|we need about a thousand <pages>""".replace("\n", "")
CONTRACTIONS = {"I am ": "I'm ", "we are ": "we're ", "I would ": "I'd ", "we would ": "we'd ", "what is ": "what's "}


def contracted(text: str) -> str:
    for full, short in CONTRACTIONS.items():
        text = text.replace(full, short)
    return text


def filled(frame: str, draw: random.Random) -> str:
    return re.sub(r"<(\w+)>", lambda slot: filled(draw.choice(CHOICES[slot[1]].split("|")), draw), frame)
